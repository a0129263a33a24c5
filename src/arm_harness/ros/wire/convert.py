"""Values to and from rclpy messages, and ROS time."""

from array import array
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

import numpy as np
from builtin_interfaces.msg import Duration, Time
from sensor_msgs.msg import JointState

from arm_harness.errors import BadInput, one_line
from arm_harness.evidence import messages
from arm_harness.observation import JointReading

T = TypeVar("T")


def message_class(cls: type) -> Any:
    return _class_named(messages.type_name(cls))


def to_message(value: object) -> Any:
    return filled(message_class(type(value)), messages.to_fields(value))


def from_message(cls: type[T], message: Any) -> T:
    """Any client may have filled the message in wrongly."""
    try:
        return messages.from_fields(cls, message)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise BadInput(f"not a valid {cls.__name__}: {one_line(error)}") from error


def filled(kind: Any, fields: Mapping[str, Any]) -> Any:
    """A message of this class, from nested dicts and lists."""
    values: dict[str, Any] = {}
    for name, inner in _inner_classes(kind).items():
        value = fields.get(name)
        if isinstance(value, bytes):
            values[name] = array("B", value)  # anything else is copied one number at a time
        elif inner and isinstance(value, list):
            values[name] = [filled(inner, item) for item in value]
        elif value is not None:
            values[name] = filled(inner, value) if inner else value
    return kind(**values)


@cache
def _inner_classes(kind: Any) -> dict[str, Any]:
    """Each field's message class, or None for numbers and text."""
    types = kind.get_fields_and_field_types()
    items = {name: text.removeprefix("sequence<").split(",")[0].rstrip(">") for name, text in types.items()}
    return {name: _class_named(item) if "/" in item else None for name, item in items.items()}


def _class_named(type_name: str) -> Any:
    """Like `std_msgs/String` or `std_msgs/msg/String`."""
    package, *_, name = type_name.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def to_joint_state(reading: JointReading) -> Any:
    """The joints in the profile's order, and then each gripper's full width."""
    state = JointState(position=[*reading.joints_rad, *reading.widths_m])
    state.velocity = [*reading.speeds_rad_s, *(0.0 for _ in reading.widths_m)]
    state.header.stamp = to_time(reading.stamp_ns)
    return state


def from_joint_state(state: Any, joints: int) -> JointReading:
    joints_rad, speeds_rad_s = np.array(state.position[:joints]), np.array(state.velocity[:joints])
    return JointReading(
        nanoseconds(state.header.stamp), joints_rad, speeds_rad_s, tuple(state.position[joints:])
    )


def to_time(stamp_ns: int) -> Any:
    return Time(sec=stamp_ns // 10**9, nanosec=stamp_ns % 10**9)


def to_duration(span_ns: int) -> Any:
    return Duration(sec=span_ns // 10**9, nanosec=span_ns % 10**9)


def nanoseconds(time_or_duration: Any) -> int:
    return int(time_or_duration.sec * 10**9 + time_or_duration.nanosec)
