# A Panda with one webcam taped to its hand. Nobody has calibrated it.
extends: panda
name: panda_with_webcam
cameras:
  - {name: webcam, calibrated: false}
simulated:
  cameras:
    # In the tool frame, whose z axis points out of the gripper.
    webcam: {on_tool: true, eye_m: [0.06, 0, -0.05], look_at_m: [0.06, 0, 1], up: [1, 0, 0], field_of_view_deg: 100}
