version: 1
name: weave
instruction: Carry the green tin past the two bottles and put it on the red pad. Do not knock a bottle over.
# Its faults lie between the grasp and the release: a bottle that the hand brushes falls, and stays down.
objects:
  - {name: tin, shape: cylinder, size_m: [0.04, 0.04, 0.05], colour: [0.08, 0.75, 0.12], y_m: [-0.23, -0.19]}
  - {name: pad, shape: pad, size_m: [0.09, 0.09, 0.001], colour: [0.85, 0.08, 0.08], y_m: [0.19, 0.23]}
  - {name: blue_bottle, shape: cylinder, size_m: [0.024, 0.024, 0.16], colour: [0.08, 0.2, 0.9], mass_kg: 0.03, x_m: [0.35, 0.47]}
  - {name: purple_bottle, shape: cylinder, size_m: [0.024, 0.024, 0.16], colour: [0.8, 0.08, 0.8], mass_kg: 0.03, x_m: [0.48, 0.60]}
goals:
  - {object: tin, relation: on, target: pad}
  - {object: blue_bottle, relation: standing}
  - {object: purple_bottle, relation: standing}
layout:
  x_m: [0.38, 0.57]
  y_m: [-0.02, 0.02]
  yaw_deg: 30
  gap_m: 0.1  # the hand, which is 56 mm thick, fits between the bottles
budgets: {steps: 520, calls: 160}
demonstrations: 12
