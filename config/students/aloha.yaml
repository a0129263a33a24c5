# openpi's ALOHA checkpoints, such as pi0_aloha_towel. With two arms, it is for `serve` and `sim --env` only.
version: 1
name: aloha
rate_hz: 50
joints: 6
prompt_key: prompt
images_key: images
images:
  cam_high: {camera: cam_high, size_px: 224, layout: chw}
  cam_left_wrist: {camera: cam_left_wrist, size_px: 224, layout: chw}
  cam_right_wrist: {camera: cam_right_wrist, size_px: 224, layout: chw}
state:
  state: [joints, gripper, joints, gripper]
gripper: {open: 1, closed: 0}
actions: {space: joint, mode: absolute, arms: 2}
