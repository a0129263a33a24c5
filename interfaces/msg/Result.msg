# The last event. `success` is measured; `claimed` is what the teacher or the student said.
string task
int64 seed
string outcome  # solved, failed, unscored
bool success  # true only when solved; read `outcome` before you count a failure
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
int64 longest_unseen_steps
string refusal
string detail
string change
bool priced  # false if the teacher has no known price, so that cost_usd says nothing
int64 shadow_calls
int64 shadow_tokens
float64 shadow_cost_usd  # a part of cost_usd
string episode_id  # a served client's own name for the episode
string priced_as  # for the built-in teacher, the model at whose price cost_usd is an estimate
string teacher_grade  # of an unscored episode: solved, failed, unsure, or empty. An opinion, and no score
