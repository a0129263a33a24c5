# What the gates made of a fresh proposal, before any call.
int64 chunk_id
string route  # release, review, background, reuse, block
string[] reasons
string stage
float64 trust
int64 gap
bool would_skip
float64 decide_s
float64 risk  # the chance of a refusal, or NaN while there is no estimate
string explanation
