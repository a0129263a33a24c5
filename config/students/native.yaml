# The harness's own observation and action, with nothing lost or converted.
version: 1
name: native
rate_hz: 20
prompt_key: prompt
images:
  front: {camera: front, calibration_key: front_calibration}
  side: {camera: side, calibration_key: side_calibration}
  wrist: {camera: wrist, calibration_key: wrist_calibration}
state:
  tool: [tool_position, tool_quaternion]
  width: [width]
  joints: [joints]
  joint_speeds: [joint_speeds]
  tick: [tick]
state_dtype: float64
actions: {space: tool, mode: from_start, done_key: done}
