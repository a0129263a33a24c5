# Point the tool at the table without moving it, at a heading or the present one.
# Mirrors arm_harness.control.primitives.RotateDown.
float64[<=1] yaw_rad
