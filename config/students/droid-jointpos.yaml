# openpi's DROID checkpoints that give joint positions, such as pi05_droid_jointpos_polaris.
version: 1
name: droid-jointpos
rate_hz: 15
joints: 7
prompt_key: prompt
images:
  observation/exterior_image_1_left: {camera: side, size_px: 224}
  observation/wrist_image_left: {camera: wrist, size_px: 224}
state:
  observation/joint_position: [joints]
  observation/gripper_position: [gripper]
gripper: {open: 0, closed: 1, binary: true}
actions: {space: joint, mode: absolute, execute: 8}
