# openpi's ALOHA checkpoints, such as pi0_aloha_towel. With two arms, it is for `serve` and `sim --env` only.
version: 1
name: aloha
rate_hz: 50
urdf: aloha.urdf.xacro
tools: {left: left_tool, right: right_tool}
prompt_key: prompt
images_key: images
# Each rig has its cameras elsewhere. Give yours a `calibration`, as aloha-sim.yaml does, to have paths drawn.
images:
  cam_high: {camera: cam_high, size_px: 224, layout: chw}
  cam_left_wrist: {camera: cam_left_wrist, size_px: 224, layout: chw}
  cam_right_wrist: {camera: cam_right_wrist, size_px: 224, layout: chw}
state:
  state: [joints, gripper, joints, gripper]
table_z_m: 0
gripper: {open: 1, closed: 0, open_width_m: 0.07}
actions: {space: joint, mode: absolute, arms: 2}
