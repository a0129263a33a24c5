# What the arm's sensors measure. Joints are in the profile's order.
# Mirrors arm_harness.observation.ArmState.
Pose tool
float64 width_m
float64[] joints_rad
float64[] joint_speeds_rad_s
