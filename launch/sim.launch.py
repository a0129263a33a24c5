"""Five nodes in MuJoCo, shut in a ROS domain of their own."""

from arm_harness.ros.launching import describe


def generate_launch_description():
    return describe({"hardware.enabled": False}, {"realtime": "true runs the physics on the wall clock."})
