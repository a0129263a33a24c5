# A policy for gym-aloha, such as openpi's pi0_aloha_sim, for `serve`.
version: 1
name: aloha-sim
rate_hz: 50
urdf: aloha.urdf.xacro
tools: {left: left_tool, right: right_tool}
prompt_key: prompt
images_key: images
images:
  cam_high:
    camera: cam_high
    size_px: 224
    layout: chw
    # The camera that gym-aloha calls `top`.
    calibration: {size_px: [480, 640], intrinsics: [296.38, 296.38, 319.5, 239.5], position_m: [0, 0.6, 0.8], quat: [1, 0, 0, 0]}
state:
  state: [joints, gripper, joints, gripper]
frame: {origin_m: [0, 0.5, 0]}
table_z_m: 0
workspace: {low_m: [-0.35, -0.25, 0], high_m: [0.35, 0.35, 0.45]}
gripper: {open: 1, closed: 0, open_width_m: 0.07}
actions: {space: joint, mode: absolute, arms: 2}
