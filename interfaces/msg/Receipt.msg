# What a chunk, or a brake, did. After a refusal nothing has moved and `steps` is 0.
int64 chunk_id
int64 steps
Setpoint commanded
ArmState[] measured
float64 tracking_error_m
Matrix joints_rad  # one row for each tick since the last receipt
Refusal[<=1] refusal
