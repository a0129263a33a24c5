# `failures_m` has x, y, z of each remembered failure, one after the other.
# Mirrors arm_harness.harness.events.Started.
string task
int64 seed
float64[] failures_m
