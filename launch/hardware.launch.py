"""Four nodes against a ros2_control driver and cameras that you have started. The arm starts disarmed."""

from arm_harness.ros.launching import describe


def generate_launch_description():
    return describe(
        {"hardware.enabled": True}, {"hardware.speed": "The share of the planned speed, up to 1."}
    )
