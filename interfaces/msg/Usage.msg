# What one call cost, retries included. The three input counts do not overlap.
int64 uncached
int64 cached
int64 written
int64 output
int64 attempts
float64 cost_usd
bool estimated
bool priced  # false if the model has no known price, so that cost_usd says nothing
