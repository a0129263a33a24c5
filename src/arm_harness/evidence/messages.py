"""Dataclasses to and from the plain fields of their messages in interfaces/msg, without ROS.

A dataclass and its message have the same name and the same fields:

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
from types import NoneType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from arm_harness.util.resources import shipped

T = TypeVar("T")

PACKAGE = "arm_harness_ros"
_ARRAYS: dict[str, type] = {"Matrix": np.float64, "Pixels": np.uint8}
_hints: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def _text(value: object) -> str:
    """ROS strings are UTF-8 and end at the first NUL, and a model's text need be neither."""
    return str(value).encode(errors="replace").decode().replace("\0", "?")


_SCALARS: dict[str, Any] = {"bool": bool, "int64": int, "uint8": int, "float64": float, "string": _text}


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
    lines = (line.partition("#")[0].split() for line in _source(message).splitlines())
    parts = ((name, *kind.partition("[")) for kind, name in filter(None, lines))
    return tuple(Field(name, kind, bracket + rest) for name, kind, bracket, rest in parts)


def type_name(cls: type) -> str:
    return f"{PACKAGE}/msg/{cls.__name__}"


def definition(cls: type) -> str:
    """The message and all that it contains, in the `ros2msg` form that bags and MCAP files embed."""
    names = [cls.__name__]
    for name in names:
        names.extend(dict.fromkeys(f.kind for f in layout(name) if f.is_message and f.kind not in names))
    contained = (f"{'=' * 80}\nMSG: {PACKAGE}/{name}\n{_source(name)}" for name in names[1:])
    return "".join((_source(names[0]), *contained))


def to_fields(value: object) -> dict[str, Any]:
    """Nested dicts, lists, numbers, strings and, for pixels, bytes. No float loses a bit."""
    fields: dict[str, Any] = _encode(value, type(value).__name__)
    return fields


def from_fields(cls: type[T], fields: Any) -> T:
    """`fields` is what `to_fields` returns, or a message object from rclpy, mcap or rosbags."""
    values = {
        f.name: _decode_field(_get(fields, f.name), f, _hints(cls)[f.name]) for f in layout(cls.__name__)
    }
    return cls(**values)


def _source(message: str) -> str:
    return shipped("interfaces", "msg", f"{message}.msg").read_text(encoding="utf-8")


def _encode(value: Any, kind: str) -> Any:
    if kind in _SCALARS:
        return _SCALARS[kind](value)
    if kind in _ARRAYS:
        array: Any = np.asarray(value, dtype=_ARRAYS[kind])
        data = array.tobytes() if kind == "Pixels" else array.ravel().tolist()
        return {"shape": list(array.shape), "data": data}
    fields = layout(kind)
    # isinstance by name, so that a subclass crosses as its parent.
    names = [cls.__name__ for cls in type(value).__mro__]
    if kind in names:
        return {f.name: _encode_field(getattr(value, f.name), f) for f in fields}
    if not any(f.kind in names for f in fields):
        raise TypeError(f"a {names[0]} does not fit the message {kind}")
    return {f.name: [_encode(value, f.kind)] if f.kind in names else [] for f in fields}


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
    choices = {cls.__name__: cls for cls in get_args(hint) or (hint,) if cls is not NoneType}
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
