# What the gates made of a fresh proposal, before any call.
# Mirrors arm_harness.harness.events.Decision.
int64 chunk_id
string route  # release, review, background, reuse, block
string[] reasons
string stage
float64 trust
int64 gap
bool would_skip
float64 decide_s
