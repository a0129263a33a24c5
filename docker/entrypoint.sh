#!/bin/bash
# Runs its arguments with ROS, the workspace and the virtual environment in place.
# shellcheck disable=SC1091
set -e
source /opt/ros/jazzy/setup.bash
if [ -f /ws/install/setup.bash ]; then source /ws/install/setup.bash; fi
source /opt/venv/bin/activate
exec "$@"
