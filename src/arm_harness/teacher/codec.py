"""Replies as JSON. The schema, the writer and the reader all come from the reply dataclasses.

A reply travels as `{"reply": {"kind": ...}}`, since providers want an object at a schema's root.
"""

import json
import math
import re
from collections.abc import Iterable
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from arm_harness.core.errors import TeacherError, one_line, unknown_name
from arm_harness.core.primitives import PRIMITIVES
from arm_harness.core.replies import Reply

MAX_REPLY_CHARS = 200_000
MAX_ITEMS = 32
MAX_NUMBER = 1e6

KINDS: dict[str, type] = {reply.kind: reply for reply in get_args(Reply)}
_TAGS = {cls: ("kind", kind) for kind, cls in KINDS.items()} | {
    cls: ("name", cls.name) for cls in PRIMITIVES.values()
}
_SCALARS = {str: "string", bool: "boolean", int: "integer", float: "number", NoneType: "null"}
_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL)


class InvalidReply(TeacherError):
    """What came back is not a reply to this request."""


def reply_schema(kinds: Iterable[str], workspace_ops: Iterable[str] = ()) -> dict[str, Any]:
    """In the subset that every provider takes: all keys required, no others allowed, no bounds."""
    shared: dict[str, Any] = {}
    choices = [_schema(KINDS[kind], shared) for kind in kinds]
    if "WorkspaceOp" in shared:
        shared["WorkspaceOp"]["properties"]["op"]["enum"] = list(workspace_ops)
    return _object({"reply": choices[0] if len(choices) == 1 else {"anyOf": choices}}) | {"$defs": shared}


def reply_text(reply: Reply) -> str:
    """What a model writes to give this reply."""
    return json.dumps({"reply": to_plain(reply)}, separators=(",", ":"))


def parse_reply(text: str) -> Reply:
    """A code fence or a missing wrapper changes no meaning and is forgiven. Prose around the JSON is not."""
    if len(text) > MAX_REPLY_CHARS:
        raise InvalidReply(f"it is over the limit of {MAX_REPLY_CHARS} characters")
    fenced = _FENCE.fullmatch(text.strip())
    try:
        data = json.loads(fenced[1] if fenced else text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        raise InvalidReply(f"it is not JSON: {one_line(text, 120)!r}") from None
    return from_plain(data["reply"] if isinstance(data, dict) and data.keys() == {"reply"} else data)


def to_plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, tuple | list):
        return [to_plain(item) for item in value]
    if not is_dataclass(value):
        return value
    cls: type = type(value)
    tag = dict([_TAGS[cls]]) if cls in _TAGS else {}
    return tag | {name: to_plain(getattr(value, name)) for name in _fields(cls)}


def from_plain(data: Any) -> Reply:
    reply: Reply = _read(Reply, data, "reply")
    return reply


@cache
def _fields(cls: type) -> dict[str, tuple[Any, bool]]:
    """Each field's type, and whether it has a default."""
    hints = get_type_hints(cls)
    return {field.name: (hints[field.name], field.default is not MISSING) for field in fields(cls)}


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _schema(hint: Any, shared: dict[str, Any]) -> dict[str, Any]:
    origin, args = get_origin(hint), get_args(hint)
    if hint in _SCALARS:
        return {"type": _SCALARS[hint]}
    if origin is Literal:
        return {"type": "string", "enum": list(args)}
    if origin is tuple:
        return {"type": "array", "items": _schema(args[0], shared)}
    if origin in (UnionType, Union):
        return {"anyOf": [_schema(arg, shared) for arg in args]}
    tag = {_TAGS[hint][0]: {"type": "string", "enum": [_TAGS[hint][1]]}} if hint in _TAGS else {}
    # Models write keys in the schema's order, and decide better once they have said what they see.
    names = sorted(_fields(hint), key=lambda name: name != "evidence")
    shared[hint.__name__] = _object(tag | {name: _schema(_fields(hint)[name][0], shared) for name in names})
    return {"$ref": f"#/$defs/{hint.__name__}"}


def _read(hint: Any, data: Any, where: str) -> Any:
    if hint in _SCALARS:
        return _read_scalar(hint, data, where)
    origin, args = get_origin(hint), get_args(hint)
    if origin is Literal:
        if data not in args:
            raise InvalidReply(unknown_name(where, one_line(str(data), 80), args))
        return data
    if origin is tuple:
        if not isinstance(data, list) or len(data) > MAX_ITEMS:
            raise InvalidReply(f"{where} must be a list of at most {MAX_ITEMS} items")
        return tuple(_read(args[0], item, f"{where}[{i}]") for i, item in enumerate(data))
    if NoneType in args:
        return None if data is None else _read(args[0], data, where)
    if not isinstance(data, dict):
        raise InvalidReply(f"{where} must be an object")
    return _read_object(_chosen(args, data, where) if args else hint, data, where)


def _chosen(classes: tuple[type, ...], data: dict[str, Any], where: str) -> type:
    key = _TAGS[classes[0]][0]
    if key not in data:
        raise InvalidReply(f"{where}.{key} is missing")
    name = one_line(str(data[key]), 80)
    cls = (KINDS if key == "kind" else PRIMITIVES).get(name)
    if cls is None or cls not in classes:
        raise InvalidReply(unknown_name(f"{where}.{key}", name, (_TAGS[each][1] for each in classes)))
    return cls


def _read_object(cls: type, data: dict[str, Any], where: str) -> Any:
    known = _fields(cls)
    for name in data:
        # Dropping a stray key could change a motion: `dz` for `dz_m` would be no move at all.
        if name not in known and name != _TAGS.get(cls, (None,))[0]:
            raise InvalidReply(unknown_name(f"key in {where}:", name, known))
    values = {}
    for name, (hint, has_default) in known.items():
        if data.get(name) is not None:
            values[name] = _read(hint, data[name], f"{where}.{name}")
        elif not has_default:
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
    raise InvalidReply(f"{where} must be of type {_SCALARS[hint]}, not {one_line(repr(data), 40)}")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = dict(pairs)
    if len(data) < len(pairs):
        raise InvalidReply("a key is given twice")
    return data
