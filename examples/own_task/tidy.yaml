version: 1
name: tidy
instruction: Put the yellow block on the green coaster.
scene: tidy.xml
objects:
  # The scene has a body of this name, so that body is used. Size and colour describe it to the cameras' users.
  - {name: block, shape: box, size_m: [0.036, 0.036, 0.05], colour: [0.9, 0.85, 0.05]}
  # The scene has no such body, so one is made.
  - {name: coaster, shape: pad, size_m: [0.06, 0.06, 0.01], colour: [0.08, 0.75, 0.12]}
goals:
  - {object: block, relation: on, target: coaster}
layout: {x_m: [0.35, 0.60], y_m: [-0.175, 0.175], yaw_deg: 30, gap_m: 0.06}
budgets: {steps: 320, calls: 100}
demonstrations: 20
