"""Values to and from the fields of their messages in interfaces/msg, without ROS.

A message has the name of its value's class, and a field for each of the value's. A value with no message of
its own travels as JSON text, in the form of `plain.py`.

| in Python            | in the .msg file                          |
|----------------------|-------------------------------------------|
| bool, int, float     | bool, int64, float64                      |
| float or None        | float64, which is NaN for None            |
| str, Literal         | string                                    |
| tuple[X, ...]        | X[]                                       |
| message or None      | X[<=1]                                    |
| array                | float64[] in one dimension, else Matrix   |
| Pose, RGB pixels     | geometry_msgs/Pose, sensor_msgs/Image     |
| anything else        | string, holding JSON                      |
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, is_dataclass
from functools import cache, lru_cache
from types import NoneType
from typing import Any, Literal, TypeAlias, TypeVar, get_args, get_origin

import numpy as np

from arm_harness.evidence.plain import choices, from_json, hints, to_json
from arm_harness.geometry import Floats, Pose
from arm_harness.observation import Pixels
from arm_harness.util.resources import shipped

T = TypeVar("T")
Fields: TypeAlias = dict[str, Any]

PACKAGE = "arm_harness_ros"
TEXT = "std_msgs/msg/String"
OUTCOMES = {True: "solved", False: "failed", None: "unscored"}


@dataclass(frozen=True)
class MessageField:
    """One line of a .msg file. `count` is "", "[]" or "[<=1]"."""

    name: str
    kind: str
    count: str


@cache
def layout(message: str) -> tuple[MessageField, ...]:
    text = shipped("interfaces", "msg", f"{message}.msg").read_text(encoding="utf-8")
    lines = (line.partition("#")[0].split() for line in text.splitlines())
    parts = ((name, *kind.partition("[")) for kind, name in filter(None, lines))
    return tuple(MessageField(name, kind, bracket + rest) for name, kind, bracket, rest in parts)


@cache
def _message_names() -> frozenset[str]:
    return frozenset(path.stem for path in shipped("interfaces", "msg").glob("*.msg"))


def type_name(cls: type) -> str:
    return f"{PACKAGE}/msg/{cls.__name__}" if cls.__name__ in _message_names() else TEXT


def to_fields(value: object, cls: type | None = None) -> Fields:
    """Nested dicts, lists, numbers, strings and, for pixels, bytes. No float loses a bit."""
    cls = cls or type(value)
    if type_name(cls) == TEXT:
        return {"data": to_json(value, cls)}
    reshaped = _RESHAPED[cls.__name__].write(value) if cls.__name__ in _RESHAPED else {}
    others = (each for each in layout(cls.__name__) if each.name not in reshaped)
    return reshaped | {f.name: _write(getattr(value, f.name), f, hints(cls)[f.name]) for f in others}


def from_fields(cls: type[T], message: Any) -> T:
    """`message` is an object from rclpy, mcap or rosbags. A field that it lacks takes its default."""
    if type_name(cls) == TEXT:
        value: T = from_json(cls, message.data)
        return value
    reshaped = _RESHAPED[cls.__name__].read(message) if cls.__name__ in _RESHAPED else {}
    wanted = hints(cls).keys() - reshaped.keys()
    others = (each for each in layout(cls.__name__) if each.name in wanted and hasattr(message, each.name))
    return cls(**reshaped, **{f.name: _read(getattr(message, f.name), f, hints(cls)[f.name]) for f in others})


def ros_text(value: object) -> str:
    """ROS strings are UTF-8 and end at the first NUL, and a model's text need be neither."""
    return str(value).encode(errors="replace").decode().replace("\0", "?")


def pose_fields(position_m: Floats, quat: Floats) -> Fields:
    return {
        "position": dict(zip("xyz", map(float, position_m), strict=True)),
        "orientation": dict(zip("xyzw", map(float, quat), strict=True)),
    }


def image_fields(rgb: Pixels) -> Fields:
    height, width = rgb.shape[:2]
    return {"height": height, "width": width, "step": 3 * width, "encoding": "rgb8", "data": rgb.tobytes()}


def pixels_of(image: Any) -> Pixels:
    if image.encoding != "rgb8":
        raise ValueError(f"a picture's encoding must be rgb8, not {image.encoding!r}")
    return np.array(memoryview(image.data), np.uint8).reshape(image.height, image.width, 3)


def _positions(poses: Sequence[Any]) -> Floats:
    return np.array([(each.position.x, each.position.y, each.position.z) for each in poses]).reshape(-1, 3)


def _quats(poses: Sequence[Any]) -> Floats:
    turns = (each.orientation for each in poses)
    return np.array([(turn.x, turn.y, turn.z, turn.w) for turn in turns]).reshape(-1, 4)


@dataclass(frozen=True)
class _Conversion:
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


_KINDS = {
    "bool": _Conversion(bool, bool),
    "int64": _Conversion(int, int),
    "float64": _Conversion(float, float),
    "string": _Conversion(ros_text, str),
    "Matrix": _Conversion(
        lambda array: {"shape": list(np.shape(array)), "data": np.asarray(array, float).ravel().tolist()},
        lambda matrix: np.array(matrix.data, float).reshape(tuple(matrix.shape)),
    ),
    "geometry_msgs/Pose": _Conversion(
        lambda pose: pose_fields(pose.position_m, pose.quat),
        lambda pose: Pose(_positions([pose])[0], _quats([pose])[0]),
    ),
    "sensor_msgs/Image": _Conversion(image_fields, pixels_of),
}
_SCORED = _Conversion(
    lambda value: {"outcome": OUTCOMES[value.success], "success": bool(value.success)},
    lambda message: {"success": None if message.outcome == OUTCOMES[None] else bool(message.success)},
)
_RESHAPED = {
    "Result": _SCORED,
    "Outcome": _SCORED,
    "ArmState": _Conversion(
        lambda arm: {
            "joints": {
                "name": list(arm.joint_names),
                "position": arm.joints_rad.tolist(),
                "velocity": arm.joint_speeds_rad_s.tolist(),
            }
        },
        lambda arm: {
            "joint_names": tuple(arm.joints.name),
            "joints_rad": np.array(arm.joints.position, float),
            "joint_speeds_rad_s": np.array(arm.joints.velocity, float),
        },
    ),
    "ToolPath": _Conversion(
        lambda path: {"poses": list(map(pose_fields, path.positions_m.tolist(), path.quats.tolist()))},
        lambda path: {"positions_m": _positions(path.poses), "quats": _quats(path.poses)},
    ),
}
"""The fields that take another shape in their message than in their value, for the sake of ROS tools."""


def _write(value: Any, field: MessageField, hint: Any) -> Any:
    if value is None and not field.count and field.kind == "float64":
        return math.nan
    write = _conversion(field, hint).write
    if field.count == "[<=1]":
        return [] if value is None else [write(value)]
    return list(map(write, value)) if field.count else write(value)


def _read(value: Any, field: MessageField, hint: Any) -> Any:
    read = _conversion(field, hint).read
    if field.count == "[<=1]":
        return read(value[0]) if len(value) else None
    if field.count:
        return tuple(map(read, value)) if get_origin(hint) is tuple else np.array(value, float)
    is_none = field.kind == "float64" and NoneType in get_args(hint) and math.isnan(value)
    return None if is_none else read(value)


@cache
def _conversion(field: MessageField, hint: Any) -> _Conversion:
    """For one item of the field."""
    item = get_args(hint)[0] if field.count and get_origin(hint) is tuple else hint
    if field.kind == "string" and not (item is str or get_origin(item) is Literal):
        return _Conversion(lambda value: to_json(value, item), lambda text: _from_text(item, text))
    if field.kind in _KINDS:
        return _KINDS[field.kind]
    (cls,) = choices(item)
    return _Conversion(lambda value: to_fields(value, cls), lambda message: from_fields(cls, message))


@lru_cache(maxsize=16)
def _from_text(hint: Any, text: str) -> Any:
    """A client may leave a JSON field empty. The same action space and brief come with every chunk."""
    if text:
        return from_json(hint, text)
    return hint() if get_origin(hint) is tuple or is_dataclass(hint) else None
