"""Values to and from rclpy messages, and ROS time.

A released message has no place for the fields that its value gained later. The extended services and
actions carry those in a field `additions`, beside the message.
"""

from array import array
from typing import Any, TypeVar

from arm_harness_ros import msg
from builtin_interfaces.msg import Duration, Time

from arm_harness.errors import BadInput, one_line
from arm_harness.evidence import messages
from arm_harness.evidence.additions import additions, with_additions

T = TypeVar("T")


def to_message(value: object) -> Any:
    return _build(type(value).__name__, messages.to_fields(value))


def pack(name: str, value: object, extended: bool = True) -> dict[str, Any]:
    """The fields of a request or an answer that holds `value` under `name`."""
    return {name: to_message(value)} | ({"additions": additions(value)} if extended else {})


def unpack(cls: type[T], holder: Any, name: str) -> T:
    """The inverse of `pack`. Any client may have filled the message in wrongly."""
    try:
        value = messages.from_fields(cls, getattr(holder, name))
        return with_additions(value, getattr(holder, "additions", ""))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise BadInput(f"not a valid {cls.__name__}: {one_line(error)}") from error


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
