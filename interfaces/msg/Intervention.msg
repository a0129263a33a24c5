# A hook hinted, blocked, rewrote, forced, started a recovery, or failed.
# Mirrors arm_harness.harness.events.Intervention.
int64 chunk_id
string hook
string effect
string detail
