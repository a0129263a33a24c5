# The SO-101 behind ros2_so_arm100, whose joint names end in _joint.
version: 1
extends: so101
xacro_args: {joint_suffix: _joint}
joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_flex_joint, wrist_flex_joint, wrist_roll_joint]
gripper:
  joint: gripper_joint
ros:
  gripper_type: parallel
