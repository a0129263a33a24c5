# `tick` counts 50 ms steps from the episode's start; `id` counts its observations.
# Mirrors arm_harness.observation.Observation.
int64 id
int64 tick
int64 stamp_ns
ArmState arm
CameraImage[] images
