# openpi's LIBERO checkpoints, such as pi05_libero.
version: 1
name: libero
rate_hz: 20
prompt_key: prompt
images:
  observation/image: {camera: front, size_px: 224, mirror: true}
  observation/wrist_image: {camera: wrist, size_px: 224, mirror: true}
state:
  observation/state: [tool_position, tool_axis_angle, fingers]
# LIBERO's positions are in its scene's frame, which differs between its suites. Put your arm's base there.
frame: {origin_m: [0, 0, 0]}
gripper: {open: -1, closed: 1, binary: true}
actions:
  space: tool
  scale_m: 0.05
  scale_rad: 0.5
  clip: 1
  # The offsets were targets for a compliant controller, which went only part of the way. Tune this first.
  gain: 0.2
