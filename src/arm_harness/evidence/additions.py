"""The fields of a value that its released message has no place for, as JSON text beside that message.

Any field with a default can be added to a value in core/. It crosses ROS and reaches recordings by this.
"""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from dataclasses import MISSING, fields, is_dataclass, replace
from functools import cache
from typing import Any, TypeVar, get_args, get_type_hints

import numpy as np

from arm_harness.evidence.messages import layout, message_of

T = TypeVar("T")
_hints: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def additions(value: object) -> str:
    """Empty when the message says it all."""
    found = dict(_added(value, ""))
    return json.dumps(found, separators=(",", ":")) if found else ""


def with_additions(value: T, text: str) -> T:
    """The value as it was sent, from what its message held and its additions."""
    for path, plain in json.loads(text or "{}").items():
        value = _with(value, path.split("."), plain)
    return value


def _added(value: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    carried = {field.name: field for field in layout(message_of(value))}
    for field in fields(value):
        own, place = getattr(value, field.name), carried.get(field.name)
        if place is None:
            if not _is_default(own, field.default):
                yield prefix + field.name, _plain(own)
        elif own is None and not place.count:
            yield prefix + field.name, None
        elif is_dataclass(own):
            yield from _added(own, f"{prefix}{field.name}.")
        elif place.is_message and isinstance(own, tuple):
            for index, item in enumerate(own):
                yield from _added(item, f"{prefix}{field.name}.{index}.")


def _is_default(own: Any, default: Any) -> bool:
    if isinstance(own, np.ndarray):
        return own.size == 0
    return default is not MISSING and bool(own == default)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"dtype": value.dtype.str, "shape": value.shape, "data": b64encode(value.tobytes()).decode()}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if is_dataclass(value):
        members = {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
        return {"class": type(value).__name__, "fields": members}
    return value


def _with(value: Any, path: list[str], plain: Any) -> Any:
    name, *rest = path
    if isinstance(value, tuple):
        index = int(name)
        return (*value[:index], _with(value[index], rest, plain), *value[index + 1 :])
    own = _with(getattr(value, name), rest, plain) if rest else _restored(plain, _hints(type(value))[name])
    return replace(value, **{name: own})


def _restored(plain: Any, hint: Any) -> Any:
    """A class is looked for only among those that the field's type names."""
    if isinstance(plain, list):
        return tuple(_restored(item, hint) for item in plain)
    if not isinstance(plain, dict):
        return plain
    if "dtype" in plain:
        return np.frombuffer(b64decode(plain["data"]), plain["dtype"]).reshape(plain["shape"]).copy()
    cls = _classes(hint)[plain["class"]]
    return cls(**{name: _restored(own, _hints(cls)[name]) for name, own in plain["fields"].items()})


def _classes(hint: Any) -> dict[str, type]:
    if isinstance(hint, type) and is_dataclass(hint):
        return {hint.__name__: hint}
    return {name: cls for inner in get_args(hint) for name, cls in _classes(inner).items()}
