# Two Pandas side by side. The base frame lies half way between them, with x forwards and y to the left.
version: 1
extends: panda
name: two_pandas
base_frame: rig
cameras: [front, left_wrist, right_wrist]
arms:
  left:
    prefix: left_
    stand: {xyz_m: [0, 0.45, 0]}
    home_rad: [0.1, -0.0869, 0, -2.4437, 0, 2.3568, -0.6854]
    limits: {workspace_low_m: [0.2, -0.05, 0], workspace_high_m: [0.65, 0.7, 0.5]}
    ros: {arm_controller: left_arm_controller, gripper_action: left_hand_controller/gripper_cmd}
  right:
    prefix: right_
    stand: {xyz_m: [0, -0.45, 0]}
    home_rad: [0.5, -0.0869, 0, -2.4437, 0, 2.3568, -0.2854]
    limits: {workspace_low_m: [0.2, -0.7, 0], workspace_high_m: [0.65, 0.05, 0.5]}
    ros: {arm_controller: right_arm_controller, gripper_action: right_hand_controller/gripper_cmd}
simulated:
  cameras:
    front: {eye_m: [1.45, 0, 0.85], look_at_m: [0.42, 0, 0.1], field_of_view_deg: 54}
    # At home both tools' x axes point left. Each camera is on the side of its hand away from the other arm.
    left_wrist: {on_tool: true, arm: left, eye_m: [0.075, 0, -0.05], look_at_m: [0, 0, 0.06], up: [1, 0, 0], field_of_view_deg: 80}
    right_wrist: {on_tool: true, arm: right, eye_m: [-0.075, 0, -0.05], look_at_m: [0, 0, 0.06], up: [-1, 0, 0], field_of_view_deg: 80}
