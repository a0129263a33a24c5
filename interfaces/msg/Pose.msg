# A rigid transform. The quaternion is the stored form, so a pose crosses ROS bit for bit.
# Mirrors arm_harness.geometry.Pose.
float64[] position_m
float64[] quat
