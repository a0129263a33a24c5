# The SO-101 behind so101-ros-physical-ai, started with separate controllers for the arm and the gripper.
version: 1
extends: so101
ros:
  namespace: follower
  arm_controller: arm_trajectory_controller
  gripper_type: parallel
