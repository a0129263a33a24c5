# One review, which judges the last executed chunk and the next proposal.
# Mirrors arm_harness.teacher.replies.Verdict.
string stage
bool contact
string last_outcome  # ok, error, unknown
bool fits_goal
string evidence
string decision  # approve, approve_prefix, correct, finish
int64 prefix_steps
Motion[] correction
int64[<=1] checkpoint
