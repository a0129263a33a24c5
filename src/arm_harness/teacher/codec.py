"""Replies as JSON. The writer and the reader both come from the reply dataclasses.

A reply travels as `{"reply": {"kind": ...}}`, since providers want an object at a schema's root.
What is read may still hold a `Move`, which `validity.checked` turns into plain motions.
"""

import json
import math
import re
from dataclasses import MISSING, dataclass, fields, is_dataclass
from functools import cache
from types import NoneType
from typing import Any, Literal, get_args, get_origin, get_type_hints

import numpy as np

from arm_harness.control.primitives import PRIMITIVES, Motion
from arm_harness.errors import one_line, unknown_name
from arm_harness.teacher.contract import InvalidReply
from arm_harness.teacher.pointing import Move, Step
from arm_harness.teacher.replies import Graph, Reply

MAX_REPLY_CHARS = 200_000
MAX_ITEMS = 32
MAX_NUMBERS = 256
"""In one row of numbers, and rows in one table of them."""
MAX_NUMBER = 1e6

KINDS: dict[str, type] = {reply.kind: reply for reply in get_args(Reply)}
_NAMES: dict[str, Any] = {**PRIMITIVES, Move.name: Move}
TAGS: dict[type, tuple[str, str]] = {
    **{cls: ("kind", kind) for kind, cls in KINDS.items()},
    **{cls: ("name", cls.name) for cls in _NAMES.values()},
}
"""The key and value by which JSON tells each class from the others in its union."""
SCALARS = {str: "string", bool: "boolean", int: "integer", float: "number", NoneType: "null"}
_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL)


@dataclass(frozen=True)
class Field:
    hint: Any
    optional: bool


@cache
def fields_of(cls: type) -> dict[str, Field]:
    hints = get_type_hints(cls)
    found = {}
    for field in fields(cls):
        hint = tuple[Step, ...] if hints[field.name] == tuple[Motion, ...] else hints[field.name]
        found[field.name] = Field(hint, optional=field.default is not MISSING)
    return found


def as_written(reply: Reply) -> Any:
    """A model writes a graph as a verdict with `nodes`."""
    if isinstance(reply, Graph):
        return to_plain(reply.verdict) | {"nodes": to_plain(reply.nodes)}
    return to_plain(reply)


def parse_reply(text: str) -> Reply:
    """A code fence or a missing wrapper changes no meaning and is forgiven. Prose around the JSON is not."""
    if len(text) > MAX_REPLY_CHARS:
        raise InvalidReply(f"it is over the limit of {MAX_REPLY_CHARS} characters")
    fenced = _FENCE.fullmatch(text.strip())
    try:
        data = json.loads(fenced[1] if fenced else text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        raise InvalidReply(f"it is not JSON: {one_line(text, 120)!r}") from None
    wrapped = isinstance(data, dict) and data.keys() == {"reply"}
    reply = data["reply"] if wrapped else data
    if isinstance(reply, dict) and reply.get("kind") == "verdict":
        nodes = reply.pop("nodes", None)
        reply = {"kind": "graph", "verdict": reply, "nodes": nodes} if nodes else reply
    return from_plain(reply)


def to_plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, tuple | list):
        return [to_plain(item) for item in value]
    if not is_dataclass(value):
        return value
    cls: type = type(value)
    tag = dict([TAGS[cls]]) if cls in TAGS else {}
    return tag | {name: to_plain(getattr(value, name)) for name in fields_of(cls)}


def from_plain(data: Any) -> Reply:
    reply: Reply = _read(Reply, data, "reply")
    return reply


def _read(hint: Any, data: Any, where: str) -> Any:
    if hint in SCALARS:
        return _read_scalar(hint, data, where)
    origin, args = get_origin(hint), get_args(hint)
    if origin is Literal:
        if data not in args:
            raise InvalidReply(unknown_name(where, one_line(str(data), 80), args))
        return data
    if origin is tuple:
        limit = MAX_NUMBERS if args[0] in (float, tuple[float, ...]) else MAX_ITEMS
        if not isinstance(data, list) or len(data) > limit:
            raise InvalidReply(f"{where} must be a list of at most {limit} items")
        return tuple(_read(args[0], item, f"{where}[{index}]") for index, item in enumerate(data))
    if NoneType in args:
        return None if data is None else _read(args[0], data, where)
    if not isinstance(data, dict):
        raise InvalidReply(f"{where} must be an object")
    return _read_object(_tagged_class(args, data, where) if args else hint, data, where)


def _tagged_class(classes: tuple[type, ...], data: dict[str, Any], where: str) -> type:
    key, _ = TAGS[classes[0]]
    if key not in data:
        raise InvalidReply(f"{where}.{key} is missing")
    name = one_line(str(data[key]), 80)
    cls = (KINDS if key == "kind" else _NAMES).get(name)
    if cls is None or cls not in classes:
        raise InvalidReply(unknown_name(f"{where}.{key}", name, (TAGS[each][1] for each in classes)))
    return cls


def _read_object(cls: type, data: dict[str, Any], where: str) -> Any:
    known = fields_of(cls)
    tag_key = TAGS[cls][0] if cls in TAGS else None
    for name in data:
        # Dropping a stray key could change a motion: `dz` for `dz_m` would be no move at all.
        if name not in known and name != tag_key:
            raise InvalidReply(unknown_name(f"key in {where}:", name, known))
    values = {}
    for name, field in known.items():
        if data.get(name) is not None:
            values[name] = _read(field.hint, data[name], f"{where}.{name}")
        elif not field.optional:
            raise InvalidReply(f"{where}.{name} is missing")
    return cls(**values)


def _read_scalar(hint: type, data: Any, where: str) -> Any:
    if hint is str and isinstance(data, str):
        # JSON can spell a NUL or half a surrogate pair, which ROS and SQLite cannot carry.
        return data.replace("\0", "").encode(errors="replace").decode()
    if hint is bool and isinstance(data, bool):
        return data
    if hint in (int, float) and isinstance(data, int | float) and not isinstance(data, bool):
        if not abs(data) <= MAX_NUMBER:
            raise InvalidReply(f"{where} must be finite and at most {MAX_NUMBER:g} in size")
        if hint is float or data == math.floor(data):
            return hint(data)
    raise InvalidReply(f"{where} must be of type {SCALARS[hint]}, not {one_line(repr(data), 40)}")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = dict(pairs)
    if len(data) < len(pairs):
        raise InvalidReply("a key is given twice")
    return data
