"""Dataclasses to rclpy messages, and ROS time. `messages.from_fields` is the way back."""

from array import array
from typing import Any

from arm_harness_ros import msg
from builtin_interfaces.msg import Duration, Time

from arm_harness.evidence import messages


def to_message(value: object) -> Any:
    return _build(type(value).__name__, messages.to_fields(value))


def _build(kind: str, fields: dict[str, Any]) -> Any:
    for field in messages.layout(kind):
        value = fields[field.name]
        if isinstance(value, bytes):
            fields[field.name] = array("B", value)  # anything else is copied one number at a time
        elif field.is_message and field.count:
            fields[field.name] = [_build(field.kind, item) for item in value]
        elif field.is_message:
            fields[field.name] = _build(field.kind, value)
    return getattr(msg, kind)(**fields)


def to_time(stamp_ns: int) -> Any:
    return Time(sec=stamp_ns // 10**9, nanosec=stamp_ns % 10**9)


def to_duration(span_ns: int) -> Any:
    return Duration(sec=span_ns // 10**9, nanosec=span_ns % 10**9)


def nanoseconds(time_or_duration: Any) -> int:
    return int(time_or_duration.sec * 10**9 + time_or_duration.nanosec)
