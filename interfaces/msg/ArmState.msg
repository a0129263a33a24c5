# Where one arm is, or is told to be, in the base frame. The only arm of a rig has no name.
geometry_msgs/Pose tool
float64 width_m
sensor_msgs/JointState joints  # in the profile's order
string name
