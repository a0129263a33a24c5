version: 1
name: fr3
urdf: fr3.urdf
base_frame: fr3_link0
tool_frame: fr3_hand_tcp
joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
home_rad: [0, -0.0869, 0, -2.4437, 0, 2.3568, 0.7854]
gripper:
  joint: fr3_finger_joint1
ros:
  arm_controller: fr3_arm_controller
  # Franka's own gripper node. Its goal is half the width, which is the finger joint's value.
  gripper_action: franka_gripper/gripper_action
  gripper_type: gripper_command
  # The driver's `joint_states` is a slow relay of these, and under MoveIt it lacks the fingers.
  joint_states: [franka/joint_states, franka_gripper/joint_states]
