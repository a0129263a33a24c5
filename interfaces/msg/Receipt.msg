# What a chunk, or a brake, did. After a refusal nothing has moved and `steps` is 0.
# Mirrors arm_harness.control.chunk.Receipt.
int64 chunk_id
int64 steps
Setpoint commanded
Pose reached
float64 reached_width_m
float64 tracking_error_m
Matrix joints_rad
Refusal[<=1] refusal
