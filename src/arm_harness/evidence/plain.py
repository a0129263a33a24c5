"""Values to and from plain JSON, by their type hints.

A dataclass is an object of its fields. Where a field may hold one of several, the object's `type` names
which. An array of one dimension is a list, and any other is an object with its `shape` and its `data`.
"""

import json
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

hints: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def to_json(value: Any, hint: Any) -> str:
    return json.dumps(to_plain(value, hint), separators=(",", ":"))


def from_json(hint: Any, text: str) -> Any:
    return from_plain(hint, json.loads(text))


def to_plain(value: Any, hint: Any) -> Any:
    """A subclass is written as the class that the hint names. No float loses a bit."""
    if isinstance(value, np.ndarray):
        return value.tolist() if value.ndim == 1 else {"shape": value.shape, "data": value.ravel().tolist()}
    if isinstance(value, np.generic):
        return value.item()
    kinds = choices(hint)
    if isinstance(value, tuple | list):
        return [to_plain(item, get_args(kinds[0])[0]) for item in value]
    if not is_dataclass(value):
        return value
    cls = next((kind for kind in kinds if isinstance(value, kind)), None)
    if cls is None:
        raise TypeError(f"a {type(value).__name__} is not a {' or '.join(k.__name__ for k in kinds)}")
    members = {each.name: to_plain(getattr(value, each.name), hints(cls)[each.name]) for each in fields(cls)}
    return {"type": cls.__name__, **members} if len(kinds) > 1 else members


def from_plain(hint: Any, plain: Any) -> Any:
    """A field that is left out takes its default. Raises ValueError, TypeError or LookupError."""
    if plain is None and NoneType in get_args(hint):
        return None
    kinds = choices(hint)
    kind = {each.__name__: each for each in kinds}[plain["type"]] if len(kinds) > 1 else kinds[0]
    origin = get_origin(kind)
    if origin is np.ndarray:
        dtype = get_args(get_args(kind)[1])[0]
        shaped = isinstance(plain, dict)
        return np.array(plain["data"], dtype).reshape(plain["shape"]) if shaped else np.array(plain, dtype)
    if origin is tuple:
        return tuple(from_plain(get_args(kind)[0], item) for item in plain)
    if origin is Literal:
        return str(plain)
    if not is_dataclass(kind):
        return kind(plain)
    given = (each.name for each in fields(kind) if each.name in plain)
    return kind(**{name: from_plain(hints(kind)[name], plain[name]) for name in given})  # type: ignore[operator]


@cache
def choices(hint: Any) -> tuple[Any, ...]:
    """What a hint allows, apart from None."""
    allowed = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    return tuple(each for each in allowed if each is not NoneType)
