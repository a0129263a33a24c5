# The last event. `success` is measured; `claimed` is what the teacher or the student said.
# Mirrors arm_harness.harness.events.Result.
string task
int64 seed
bool success
bool claimed
string end_reason
string error
int64 chunks
int64 steps
Count[] steps_by_source
int64 teacher_calls
int64 tokens
bool tokens_estimated
float64 cost_usd
Count[] reviews
Count[] tallies
float64 robot_time_s
float64 wall_s
string[] irreversible
string disturbance
string trajectory_sha256
string dir
