# The SO-101 follower. No physical one has run this profile: see docs/hardware.md.
version: 1
name: so101
urdf: so101.urdf.xacro
base_frame: base_link
tool_frame: tool
# Halfway between the open jaws. When the tool points down, the jaws point down and 40 degrees forwards:
# the wrist does not bend far enough to hold them upright more than about 9 cm above the table.
tool_mount: {link: gripper_link, xyz_m: [0.032, 0, -0.095], rpy_rad: [3.141593, 0.698132, 1.570796]}
joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll]
home_rad: [0, -0.4, 0, 1.2727, -1.5221]
gripper:
  # One jaw swings. The width is the gap about 2 cm in from the tips.
  joint: gripper
  closed_joint: -0.17
  width_per_joint: 0.07
limits:
  workspace_low_m: [0.1, -0.3, 0]
  workspace_high_m: [0.38, 0.3, 0.3]
  # The links are short, so the same motion of the tool takes three times the Panda's acceleration.
  joint_acceleration_rad_s2: 30
  # With five joints, the tool's heading follows from where it is.
  ik_residual_rad: 1.6
  clearance_m: 0.003
simulated:
  working_area: {x_m: [0.24, 0.32], y_m: [-0.14, 0.08]}
  cameras:
    front: {eye_m: [0.7, -0.03, 0.38], look_at_m: [0.27, -0.03, 0.06], field_of_view_deg: 44}
    side: {eye_m: [0.3, -0.55, 0.3], look_at_m: [0.27, -0.03, 0.07], field_of_view_deg: 42}
