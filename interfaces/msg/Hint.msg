# Advice from a patch.
# Mirrors arm_harness.teacher.request.Hint.
string kind  # note, avoid, offset, caution
string text
float64[] values_m
