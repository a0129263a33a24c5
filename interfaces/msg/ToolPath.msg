# Where a chunk takes one arm's tool: a pose in the base frame, and a gripper width, for each step.
geometry_msgs/Pose[] poses
float64[] widths_m
Matrix joints_rad  # empty unless the chunk is in joint space
string name  # the arm's
