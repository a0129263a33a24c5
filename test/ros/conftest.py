import importlib.util

# The rest run anywhere.
NEED_ROS = ["test_live_*.py"]
collect_ignore_glob = [] if importlib.util.find_spec("rclpy") else NEED_ROS
