# Drive the fingers to a width and wait for them. 0 squeezes whatever is between them.
# Mirrors arm_harness.control.primitives.Grip.
float64 width_m
