# Move the tool in a straight line. With a yaw it also turns to point down at that heading.
# Mirrors arm_harness.control.primitives.MoveTo.
float64 x_m
float64 y_m
float64 z_m
float64[<=1] yaw_rad
float64[<=1] speed_m_s
