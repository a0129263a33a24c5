# A guard's value at a reuse.
# Mirrors arm_harness.harness.events.Reading.
string signal
float64 value
float64 low
float64 high
