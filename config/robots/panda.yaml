version: 1
name: panda
urdf: panda.urdf
base_frame: panda_link0
tool_frame: panda_hand_tcp
joints: [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6, panda_joint7]
home_rad: [0, -0.0869, 0, -2.4437, 0, 2.3568, 0.7854]
gripper:
  joint: panda_finger_joint1
ros:
  arm_controller: panda_arm_controller
  gripper_action: panda_hand_controller/gripper_cmd
