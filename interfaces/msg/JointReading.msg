# Measured joints in the profile's order, and the gripper's full width.
# Mirrors arm_harness.control.driver.JointReading.
int64 stamp_ns
float64[] joints_rad
float64[] speeds_rad_s
float64 width_m
