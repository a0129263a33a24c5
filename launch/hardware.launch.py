"""Four nodes against a ros2_control driver and cameras that you have started. The arm starts disarmed."""

from arm_harness.ros.launching import describe


def generate_launch_description():
    arguments = {
        "hardware.speed": "The share of the planned speed, up to 1.",
        "use_sim_time": "true reads the time from /clock, for a driver in a simulator such as Gazebo.",
    }
    return describe({"hardware.enabled": True}, arguments)
