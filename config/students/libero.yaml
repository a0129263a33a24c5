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
# Where the arm's base is in LIBERO's spatial, goal and kitchen scenes. It is at [-0.6, 0, 0] in the object
# suite, [-0.51, 0, 0.42] in living rooms and [-0.75, 0, 0.912] in studies.
frame: {origin_m: [-0.66, 0, 0.912]}
# In the base's frame. The table is about level with the base, and lower in studies.
workspace: {low_m: [0.1, -0.6, 0], high_m: [1.0, 0.6, 0.7]}
gripper: {open: -1, closed: 1, binary: true}
actions:
  space: tool
  scale_m: 0.05
  scale_rad: 0.5
  clip: 1
  # The offsets are targets for a compliant controller. In LIBERO it covers this share of each in a step.
  gain: 0.235
  execute: 5
