version: 1
name: handover
instruction: Pick up the green baton with the left arm, pass it to the right arm in the air, and lay it on the red pad.
robot: two_pandas
# The baton lies outside the right arm's workspace, and the pad outside the left's. Each hand takes its own end.
objects:
  - {name: baton, shape: box, size_m: [0.03, 0.2, 0.03], colour: [0.08, 0.75, 0.12], mass_kg: 0.03, y_m: [0.42, 0.48]}
  - {name: pad, shape: pad, size_m: [0.08, 0.08, 0.001], colour: [0.85, 0.08, 0.08], y_m: [-0.48, -0.42]}
goals:
  - {object: baton, relation: on, target: pad, arms: [left, right]}
layout:
  x_m: [0.38, 0.52]
  yaw_deg: 20
budgets: {steps: 840, calls: 240}
demonstrations: 3
