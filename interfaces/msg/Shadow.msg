# What the teacher would have said of a skipped chunk. It has no effect on the run.
# Mirrors arm_harness.harness.events.Shadow.
int64 chunk_id
string stage
bool refused
string evidence
