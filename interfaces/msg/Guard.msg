# True when `low <= signal <= high`, and unknown when the signal cannot be read.
# Mirrors arm_harness.teacher.replies.Guard.
string signal
float64 low
float64 high
