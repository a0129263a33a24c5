#!/bin/sh
# ROS's own `ros2` names the system's Python, which lacks what our launch files import.
exec /opt/venv/bin/python /opt/ros/jazzy/bin/ros2 "$@"
