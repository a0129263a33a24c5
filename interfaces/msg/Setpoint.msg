# The commanded end of the motion so far, from which the next chunk continues.
# Mirrors arm_harness.control.chunk.Setpoint.
int64 tick
Pose tool
float64 width_m
float64[] joints_rad
bool moving
