version: 1
name: lift
instruction: Lift the orange cup 8 cm and keep it upright.
objects:
  - {name: cup, shape: cup, size_m: [0.06, 0.06, 0.08], colour: [0.95, 0.42, 0.04], mass_kg: 0.04}
  - {name: distractor, shape: box, size_m: [0.04, 0.04, 0.04], colour: [0.08, 0.2, 0.9]}
goals:
  - {object: cup, relation: lifted, height_m: 0.08}
layout:
  x_m: [0.35, 0.60]
  y_m: [-0.175, 0.175]
  yaw_deg: 30
  gap_m: 0.06
budgets: {steps: 180, calls: 80}
demonstrations: 5
