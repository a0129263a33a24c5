"""Serialises plain fields as ROS 2 does, in little-endian CDR.

The encoder of mcap-ros2-support checks every scalar and cannot be flushed, and a recording is on the
loop's path. This one compiles each definition once. Reading uses that library, so each checks the other.
"""

import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

SEPARATOR = "=" * 80 + "\nMSG: "
_CODES = {
    "bool": "?",
    "uint8": "B",
    "int32": "i",
    "uint32": "I",
    "int64": "q",
    "float32": "f",
    "float64": "d",
}
_LITTLE_ENDIAN = b"\0\1\0\0"
_PADDING = [bytes(count) for count in range(8)]
_COUNT = struct.Struct("<I").pack

_Put: TypeAlias = Callable[[bytearray, Any], None]


@dataclass(frozen=True)
class MessageType:
    """`name` is like `std_msgs/msg/String`. `definition` has the `ros2msg` form that MCAP files embed."""

    name: str
    definition: str

    def encode(self, fields: Mapping[str, Any]) -> bytes:
        """A field that is left out is zero or empty."""
        out = bytearray()
        _compiled(self)(out, fields)
        return _LITTLE_ENDIAN + out


@cache
def _compiled(message: MessageType) -> _Put:
    own, *contained = message.definition.split(SEPARATOR)
    sources = dict(each.split("\n", 1) for each in contained)
    return _message(own, message.name.partition("/")[0], sources)


def _message(source: str, package: str, sources: Mapping[str, str]) -> _Put:
    lines = (line.partition("#")[0] for line in source.splitlines())
    fields = [line.split() for line in lines if line.strip()]
    if len(kinds := {kind for kind, _ in fields}) == 1 and (code := _CODES.get(kinds.pop())):
        return _alike(code, [name for _, name in fields])
    puts = [(name, _field(kind, package, sources)) for kind, name in fields]

    def put(out: bytearray, value: Any) -> None:
        get = (value or {}).get
        for name, put_field in puts:
            put_field(out, get(name))

    return put


def _alike(code: str, names: list[str]) -> _Put:
    """Points, quaternions and colours are most of a recording's fields, and each packs in one call."""
    pack, size, zeros = struct.Struct(f"<{len(names)}{code}").pack, struct.calcsize(code), (0,) * len(names)

    def put(out: bytearray, value: Any) -> None:
        out += _PADDING[-len(out) % size] + pack(*(map(value.get, names, zeros) if value else zeros))

    return put


def _field(declared: str, package: str, sources: Mapping[str, str]) -> _Put:
    kind, bracket, bound = declared.partition("[")
    if kind in _CODES:
        fixed = int(bound[:-1]) if bound[:-1].isdigit() else 0
        return _numbers(_CODES[kind], fixed) if bracket else _number(_CODES[kind])
    full = kind if "/" in kind else f"{package}/{kind}"
    item = _string if kind == "string" else _message(sources[full], full.partition("/")[0], sources)
    return _sequence(item) if bracket else item


def _number(code: str) -> _Put:
    pack, size = struct.Struct(f"<{code}").pack, struct.calcsize(code)

    def put(out: bytearray, value: Any) -> None:
        out += _PADDING[-len(out) % size] + pack(0 if value is None else value)

    return put


def _numbers(code: str, fixed: int) -> _Put:
    size = struct.calcsize(code)

    def put(out: bytearray, values: Any) -> None:
        values = (0,) * fixed if values is None else values
        if not fixed:
            out += _PADDING[-len(out) % 4] + _COUNT(len(values))
        if isinstance(values, bytes):
            out += values
        elif len(values):
            out += _PADDING[-len(out) % size] + struct.pack(f"<{fixed or len(values)}{code}", *values)

    return put


def _string(out: bytearray, value: Any) -> None:
    text = (value or "").encode(errors="replace").replace(b"\0", b"?")
    out += _PADDING[-len(out) % 4] + _COUNT(len(text) + 1) + text + b"\0"


def _sequence(put_item: _Put) -> _Put:
    def put(out: bytearray, items: Any) -> None:
        out += _PADDING[-len(out) % 4] + _COUNT(len(items or ()))
        for item in items or ():
            put_item(out, item)

    return put
