# One call. With a `proposal` it is a review; without, the teacher drives.
# Mirrors arm_harness.teacher.request.Request.
int64 id
Brief brief
Observation observation
string[] accepts
Chunk[<=1] proposal
Receipt[<=1] last
CameraImage[] before
string[] stage_names
string fault
Checkpoint[] checkpoints
string[] failures
Hint[] hints
string[] turns
string[] workspace_ops
Entry[] workspace
