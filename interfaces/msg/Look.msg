# Stop and return fresh images. Also called `checkpoint`.
# Mirrors arm_harness.control.primitives.Look.
string note
