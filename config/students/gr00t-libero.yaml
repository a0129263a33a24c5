# GR00T's LIBERO checkpoints. The frame, the workspace and the gain are those of libero.yaml.
version: 1
name: gr00t-libero
rate_hz: 20
prompt_key: prompt
images:
  video.image: {camera: front, size_px: 256, mirror: true}
  video.wrist_image: {camera: wrist, size_px: 256, mirror: true}
state:
  x,y,z: [tool_position]
  # Despite their names, these are a rotation vector.
  roll,pitch,yaw: [tool_axis_angle]
  state.gripper: [fingers]
frame: {origin_m: [-0.66, 0, 0.912]}
workspace: {low_m: [0.1, -0.6, 0], high_m: [1.0, 0.6, 0.7]}
gripper: {open: -1, closed: 1, given_as: [1, 0], binary: true}
actions: {space: tool, scale_m: 0.05, scale_rad: 0.5, clip: 1, gain: 0.235, execute: 8}
