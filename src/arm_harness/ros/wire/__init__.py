"""Values to and from ROS messages, and calls with deadlines."""
