# The UR5e is sold without a gripper. This one carries the Panda's hand: on a real arm, describe your own.
version: 1
name: ur5e
urdf: ur5e.urdf
base_frame: base_link
tool_frame: hand_tcp
joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
home_rad: [-0.2859, -1.5883, 1.9897, -1.9722, -1.5708, -1.8567]
gripper:
  joint: finger_joint1
ros:
  arm_controller: scaled_joint_trajectory_controller
