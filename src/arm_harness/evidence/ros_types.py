"""Jazzy's message types and ours, as the rosbags library knows them, so that recording needs no ROS."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from arm_harness.evidence.messages import PACKAGE, ros_text
from arm_harness.util.resources import shipped

Convert = Callable[[Any], Any]


def serialize(type_name: str, fields: Mapping[str, Any]) -> bytes:
    """`type_name` is like `std_msgs/msg/String`. A field that is left out is zero or empty."""
    return bytes(_typestore().serialize_cdr(_builder(type_name)(fields), type_name))


@cache
def definition(type_name: str) -> str:
    """The message and all that it contains, in the `ros2msg` form that MCAP files embed."""
    return str(_typestore().generate_msgdef(type_name, ros_version=2)[0])


@cache
def type_hash(type_name: str) -> str:
    return str(_typestore().hash_rihs01(type_name))


@cache
def prepare(type_name: str) -> None:
    """The library compiles a type when it is first used, which must not be while the arm moves."""
    serialize(type_name, {})
    definition(type_name)


@cache
def _typestore() -> Any:
    ours = {}
    for path in shipped("interfaces", "msg").glob("*.msg"):
        ours.update(get_types_from_msg(path.read_text(encoding="utf-8"), f"{PACKAGE}/msg/{path.stem}"))
    store = get_typestore(Stores.ROS2_JAZZY)
    store.register(ours)
    return store


@cache
def _builder(type_name: str) -> Convert:
    """From plain fields to what the library takes: an object with every field, and arrays for numbers."""
    converts, defaults = {}, {}
    for name, (shape, detail) in _typestore().fielddefs[type_name][1]:
        converts[name], defaults[name] = _field(shape, detail)

    def build(fields: Mapping[str, Any]) -> Any:
        message = SimpleNamespace(**defaults)
        for name, value in fields.items():
            setattr(message, name, converts[name](value))
        return message

    return build


def _field(shape: Nodetype, detail: Any) -> tuple[Convert, Any]:
    """How a field's plain value is converted, and what stands for it when it is left out."""
    if shape == Nodetype.NAME:
        return _builder(detail), _builder(detail)({})
    if shape == Nodetype.BASE:
        return (ros_text, "") if detail[0] == "string" else (lambda number: number, 0)
    (item_shape, item), length = detail
    if item_shape == Nodetype.BASE and item[0] != "string":
        return partial(_numbers, item[0]), np.zeros(length if shape == Nodetype.ARRAY else 0, item[0])
    convert, _ = _field(item_shape, item)
    return lambda items: list(map(convert, items)), []


def _numbers(dtype: str, values: Any) -> Any:
    return np.frombuffer(values, dtype) if isinstance(values, bytes) else np.ascontiguousarray(values, dtype)
