version: 1
name: hidden
instruction: Put the green cube on the red pad. After one second a cover hides the pad for good.
objects:
  - {name: cube, shape: box, size_m: [0.04, 0.04, 0.04], colour: [0.08, 0.75, 0.12], x_m: [0.33, 0.39]}
  - {name: distractor, shape: cylinder, size_m: [0.04, 0.04, 0.03], colour: [0.8, 0.08, 0.8], x_m: [0.33, 0.39]}
  # Its region is more than the gap away from the others, so where they stand says nothing about it.
  - {name: pad, shape: pad, size_m: [0.04, 0.04, 0.001], colour: [0.85, 0.08, 0.08], x_m: [0.51, 0.61], hidden_after_s: 1}
goals:
  - {object: cube, relation: on, target: pad}
layout:
  x_m: [0.33, 0.61]
  y_m: [-0.175, 0.175]
  yaw_deg: 30
  gap_m: 0.07
budgets: {steps: 400, calls: 100}
# It picks cubes up. Like any student it remembers nothing, so it cannot find the covered pad.
student: stack.onnx
