"""One typed schema for the config file, --set and ROS parameters."""
