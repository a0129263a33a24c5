# Move the tool by an offset, and turn it about the vertical.
# Mirrors arm_harness.control.primitives.MoveBy.
float64 dx_m
float64 dy_m
float64 dz_m
float64 dyaw_rad
float64[<=1] speed_m_s
