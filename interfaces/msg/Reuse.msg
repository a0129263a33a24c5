# A graph node answered instead of a review that was due for `replaced`.
# Mirrors arm_harness.harness.events.Reuse.
int64 chunk_id
string node
string origin  # teacher, learned
string replaced
Reading[] readings
