# openpi's DROID checkpoints, such as pi05_droid.
version: 1
name: droid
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
actions:
  space: joint
  scale_rad: 0.2
  clip: 1
  # The offsets were targets for a compliant controller, which went only part of the way. Tune this first.
  gain: 0.25
  execute: 8
