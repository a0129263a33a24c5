# One call. With a `proposal` it is a review; without, the teacher drives.
int64 id
string brief  # JSON: the instruction, the objects and the workspace
Observation observation
string[] accepts
Chunk[<=1] proposal
Receipt[<=1] last
CameraImage[] before
string[] stage_names
string fault
string checkpoints  # JSON
string[] failures
string hints  # JSON
string[] turns
string[] workspace_ops
string workspace  # JSON
string[] decisions
int64 correction_steps
float64 error_m
CameraImage[] close_ups
float64[<=1] max_cost_usd  # with a budget: what this call may spend, retries included
