# `tick` counts 50 ms steps from the episode's start; `id` counts its observations.
int64 id
int64 tick
int64 stamp_ns
ArmState[] arms
CameraImage[] images
float64[] state  # a foreign world's own
string instruction  # empty for the task's own
