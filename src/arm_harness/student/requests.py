"""Finds the pictures, the state and the instruction in a request that was written for someone's policy."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from arm_harness.geometry import Floats
from arm_harness.observation import Pixels
from arm_harness.student.frames import MalformedFrame
from arm_harness.util.pixels import as_rgb

MAX_DEPTH = 8
MAX_PICTURES = 16
MAX_STATE_VALUES = 4096
MAX_INSTRUCTION_CHARS = 2000
INSTRUCTION_NAMES = ("prompt", "task_description", "instruction", "language_instruction", "language", "task")
STATE_NAMES = ("states", "state")

KeyPath: TypeAlias = tuple[Any, ...]
"""The keys that lead to a value in nested maps."""


@dataclass(frozen=True, eq=False)
class Contents:
    """Pictures are (height, width, 3) and named by the end of their key. `state` may be empty."""

    pictures: dict[str, Pixels]
    state: Floats
    instruction: str
    instruction_at: KeyPath | None


def read_request(request: Mapping[Any, Any]) -> Contents:
    """Raises MalformedFrame past the limits above, or on a state that is not finite."""
    values = dict(_leaves(request, ()))
    instruction_at = _instruction_path(values)
    instruction = _text(values[instruction_at]) if instruction_at else ""
    if len(instruction or "") > MAX_INSTRUCTION_CHARS:
        raise MalformedFrame(f"the instruction is over the limit of {MAX_INSTRUCTION_CHARS} characters")
    return Contents(
        pictures=_pictures(values),
        state=_state(values),
        instruction=instruction or "",
        instruction_at=instruction_at,
    )


def with_value(request: Mapping[Any, Any], path: KeyPath, value: Any) -> dict[Any, Any]:
    """A copy of the request with one value replaced."""
    key, *rest = path
    return {**request, key: with_value(request[key], tuple(rest), value) if rest else value}


def short_name(key: Any) -> str:
    """`observation/wrist_image` and `observation.images.wrist_image` are both `wrist_image`."""
    return (_text(key) or str(key)).replace(".", "/").rpartition("/")[2]


def _leaves(fields: Mapping[Any, Any], path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    if len(path) >= MAX_DEPTH:
        raise MalformedFrame(f"its maps are nested over the limit of {MAX_DEPTH} deep")
    for key, value in fields.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, (*path, key))
        else:
            yield (*path, key), value


def _text(value: Any) -> str | None:
    if isinstance(value, np.ndarray) and value.size == 1 and value.dtype.kind in "US":
        value = value.item()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if isinstance(value, str) else None


def _instruction_path(values: dict[KeyPath, Any]) -> KeyPath | None:
    texts = {short_name(path[-1]): path for path, value in values.items() if _text(value) is not None}
    return next((texts[name] for name in INSTRUCTION_NAMES if name in texts), None)


def _pictures(values: dict[KeyPath, Any]) -> dict[str, Pixels]:
    pictures: dict[str, Pixels] = {}
    for path, value in values.items():
        rgb = as_rgb(value) if isinstance(value, np.ndarray) and value.ndim > 2 else None
        if rgb is None or "depth" in str(path):
            continue
        if len(pictures) == MAX_PICTURES:
            raise MalformedFrame(f"it has over the limit of {MAX_PICTURES} pictures")
        # A camera's name becomes part of a topic's name in the recording.
        name = re.sub(r"\W", "_", short_name(path[-1])[:60], flags=re.ASCII)
        if name in pictures or not name[:1].isalpha():
            name = f"camera{len(pictures)}_{name}"
        pictures[name] = rgb
    return pictures


def _state(values: dict[KeyPath, Any]) -> Floats:
    """Whatever is under a key named `states` or `state`. Without one, every vector, in the order sent."""
    vectors = {path: value for path, value in values.items() if _is_vector(value)}
    for name in STATE_NAMES:
        named = {path: vector for path, vector in vectors.items() if name in map(short_name, path)}
        if named:
            vectors = named
            break
    state = np.concatenate([np.zeros(0), *map(np.ravel, vectors.values())], dtype=np.float64)
    if len(state) > MAX_STATE_VALUES:
        raise MalformedFrame(f"its state has {len(state)} values, over the limit of {MAX_STATE_VALUES}")
    if not np.isfinite(state).all():
        raise MalformedFrame("its state holds NaN or infinity")
    return state


def _is_vector(value: Any) -> bool:
    """A lone whole number is a counter or an id, and no part of the state."""
    if isinstance(value, list):
        return all(isinstance(item, int | float) for item in value)
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "fiu" and value.squeeze().ndim <= 1
    return isinstance(value, float | np.floating)
