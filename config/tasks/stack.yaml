version: 1
name: stack
instruction: Put the green cube on the red cube, then the blue cube on the green cube.
objects:
  - {name: red_cube, shape: box, size_m: [0.04, 0.04, 0.04], colour: [0.85, 0.08, 0.08]}
  - {name: green_cube, shape: box, size_m: [0.04, 0.04, 0.04], colour: [0.08, 0.75, 0.12]}
  - {name: blue_cube, shape: box, size_m: [0.04, 0.04, 0.04], colour: [0.08, 0.2, 0.9]}
  - {name: distractor, shape: cylinder, size_m: [0.04, 0.04, 0.03], colour: [0.8, 0.08, 0.8]}
goals:
  - {object: green_cube, relation: on, target: red_cube}
  - {object: blue_cube, relation: on, target: green_cube}
layout:
  x_m: [0.35, 0.60]
  y_m: [-0.175, 0.175]
  yaw_deg: 30
  gap_m: 0.09
budgets: {steps: 720, calls: 200}
demonstrations: 17
