# Stay still for a number of 50 ms steps.
# Mirrors arm_harness.control.primitives.Hold.
int64 steps
