"""Only rviz, with the layout fitted to a profile: for a graph that is running, or for a recording."""

from arm_harness.ros.launching import describe_viewer


def generate_launch_description():
    return describe_viewer()
