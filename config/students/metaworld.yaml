# A policy for Meta-World that takes its 39 state values, for `serve`. Add `images` if yours takes any.
version: 1
name: metaworld
rate_hz: 80
prompt_key: prompt
state:
  state: [tool_position, opening, rest]
# The state gives the hand's position, which is this far above the fingertips.
frame: {tool_offset_m: -0.045}
table_z_m: 0
workspace: {low_m: [-0.5, 0.35, 0], high_m: [0.5, 1.0, 0.5]}
gripper: {open: -1, closed: 1, binary: true, open_width_m: 0.1}
actions: {space: position, scale_m: 0.01, clip: 1}
