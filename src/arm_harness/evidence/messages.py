"""Values to and from the plain fields of their messages in interfaces/msg, without ROS.

MESSAGES says which message carries which value. A released message never changes, so it holds the fields
that the value had at that release. Whatever the value has gained since travels as `additions`.

| in Python            | in the .msg file                                         |
|----------------------|----------------------------------------------------------|
| bool, int, float     | bool, int64, float64                                     |
| str, Literal         | string                                                   |
| tuple[X, ...]        | X[]                                                      |
| X or None            | X[<=1]                                                   |
| array                | float64[] in one dimension, otherwise Matrix or Pixels   |
| union of dataclasses | a message with one X[<=1] for each, of which one is set  |
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from arm_harness import brief, geometry, observation
from arm_harness.control import chunk, primitives
from arm_harness.harness import events, plant
from arm_harness.student import contract as policy
from arm_harness.teacher import contract as review
from arm_harness.teacher import replies, request
from arm_harness.util.resources import shipped

T = TypeVar("T")

PACKAGE = "arm_harness_ros"
MESSAGES: dict[type, str] = {
    brief.Thing: "Thing",
    brief.Goal: "Goal",
    brief.Brief: "Brief",
    chunk.Setpoint: "Setpoint",
    chunk.Chunk: "Chunk",
    chunk.Refusal: "Refusal",
    chunk.Receipt: "Receipt",
    events.Count: "Count",
    events.Reading: "Reading",
    events.Started: "Started",
    events.Proposal: "Proposal",
    events.Decision: "Decision",
    events.Command: "Command",
    events.Braked: "Braked",
    events.Shadow: "Shadow",
    events.Reuse: "Reuse",
    events.Recovery: "Recovery",
    events.Intervention: "Intervention",
    events.Result: "Result",
    geometry.Pose: "Pose",
    observation.CameraImage: "CameraImage",
    observation.ArmState: "ArmState",
    observation.Observation: "Observation",
    plant.Outcome: "Outcome",
    policy.Keypoint: "Keypoint",
    policy.Action: "Action",
    primitives.MoveTo: "MoveTo",
    primitives.MoveBy: "MoveBy",
    primitives.RotateDown: "RotateDown",
    primitives.Grip: "Grip",
    primitives.Hold: "Hold",
    primitives.Look: "Look",
    primitives.Program: "Program",
    primitives.Finish: "Finish",
    replies.Verdict: "Verdict",
    replies.Primitives: "Primitives",
    replies.ProgramReply: "ProgramReply",
    replies.Guard: "Guard",
    replies.Node: "Node",
    replies.Graph: "Graph",
    replies.WorkspaceOp: "WorkspaceOp",
    request.Checkpoint: "Checkpoint",
    request.Hint: "Hint",
    request.Entry: "Entry",
    request.Request: "Request",
    review.Usage: "Usage",
    review.Answer: "Answer",
    observation.JointReading: "JointReading",
}
_ARRAYS: dict[str, type] = {"Matrix": np.float64, "Pixels": np.uint8}
_hints: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def ros_text(value: object) -> str:
    """ROS strings are UTF-8 and end at the first NUL, and a model's text need be neither."""
    return str(value).encode(errors="replace").decode().replace("\0", "?")


_SCALARS: dict[str, Any] = {"bool": bool, "int64": int, "uint8": int, "float64": float, "string": ros_text}


@dataclass(frozen=True)
class Field:
    """One line of a .msg file. `count` is "", "[]" or "[<=1]"."""

    name: str
    kind: str
    count: str

    @property
    def is_message(self) -> bool:
        return self.kind not in _SCALARS


@cache
def layout(message: str) -> tuple[Field, ...]:
    lines = (line.partition("#")[0].split() for line in source(message).splitlines())
    parts = ((name, *kind.partition("[")) for kind, name in filter(None, lines))
    return tuple(Field(name, kind, bracket + rest) for name, kind, bracket, rest in parts)


def message_of(value: object) -> str:
    """A subclass crosses as its parent."""
    return next(MESSAGES[cls] for cls in type(value).__mro__ if cls in MESSAGES)


def type_name(cls: type) -> str:
    return f"{PACKAGE}/msg/{MESSAGES[cls]}"


def to_fields(value: object) -> dict[str, Any]:
    """Nested dicts, lists, numbers, strings and, for pixels, bytes. No float loses a bit."""
    fields: dict[str, Any] = _encode(value, message_of(value))
    return fields


def from_fields(cls: type[T], fields: Any) -> T:
    """`fields` is what `to_fields` returns, or a message object from rclpy, mcap or rosbags."""
    values = {
        f.name: _decode_field(_get(fields, f.name), f, _hints(cls)[f.name]) for f in layout(MESSAGES[cls])
    }
    return cls(**values)


def source(message: str) -> str:
    return shipped("interfaces", "msg", f"{message}.msg").read_text(encoding="utf-8")


def _encode(value: Any, kind: str) -> Any:
    if kind in _SCALARS:
        return _SCALARS[kind](value)
    if kind in _ARRAYS:
        array: Any = np.asarray(value, dtype=_ARRAYS[kind])
        data = array.tobytes() if kind == "Pixels" else array.ravel().tolist()
        return {"shape": list(array.shape), "data": data}
    fields = layout(kind)
    own = message_of(value)
    if own == kind:
        return {f.name: _encode_field(getattr(value, f.name), f) for f in fields}
    if not any(f.kind == own for f in fields):
        raise TypeError(f"a {own} does not fit the message {kind}")
    return {f.name: [_encode(value, own)] if f.kind == own else [] for f in fields}


def _encode_field(value: Any, field: Field) -> Any:
    if field.count == "[<=1]":
        return [] if value is None else [_encode(value, field.kind)]
    if field.count:
        return [_encode(item, field.kind) for item in value]
    return _encode(value, field.kind)


def _get(fields: Any, name: str) -> Any:
    return fields[name] if isinstance(fields, Mapping) else getattr(fields, name)


def _decode(value: Any, kind: str, hint: Any) -> Any:
    if kind in _SCALARS:
        return _SCALARS[kind](value)
    if kind in _ARRAYS:
        data = _get(value, "data")
        flat = np.frombuffer(data, np.uint8) if isinstance(data, bytes) else data
        return np.array(flat, dtype=_ARRAYS[kind]).reshape(tuple(_get(value, "shape")))
    choices = {MESSAGES[cls]: cls for cls in get_args(hint) or (hint,) if cls in MESSAGES}
    if kind in choices:
        return from_fields(choices[kind], value)
    given = [(f.kind, item) for f in layout(kind) for item in _get(value, f.name)]
    if len(given) != 1:
        raise ValueError(f"a {kind} must have exactly one field set, not {len(given)}")
    return from_fields(choices[given[0][0]], given[0][1])


def _decode_field(value: Any, field: Field, hint: Any) -> Any:
    if field.count == "[<=1]":
        return _decode(value[0], field.kind, hint) if len(value) else None
    if not field.count:
        return _decode(value, field.kind, hint)
    if get_origin(hint) is tuple:
        return tuple(_decode(item, field.kind, get_args(hint)[0]) for item in value)
    return np.array(value, dtype=field.kind)
