"""Sorts the parts of a Gymnasium world's observation, with the reader that `serve` uses for requests."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from arm_harness.errors import BadInput, one_line
from arm_harness.student.frames import MalformedFrame
from arm_harness.student.requests import read_request

RENDERED = "render"
"""The name of the picture that the environment's `render` gives."""
_MAP_VALUES = 256
"""An array of several axes with this many values, such as depth, is no part of the state unless so named."""


@dataclass(frozen=True)
class Layout:
    """Each number is a part's place in the observation. The camera RENDERED has none."""

    cameras: dict[str, int | None]
    state: list[int]
    instruction: int | None
    words: str


def read_layout(name: str, example: dict[str, Any], wanted: list[str]) -> Layout:
    """The state keeps every value and axis, since it is what the student was trained on."""
    keys = [_key(path, value) for path, value in example["parts"]]
    values = [value for _, value in example["parts"]]
    places = {key: place for place, key in enumerate(keys)}
    try:
        contents = read_request({key: values[place] for key, place in places.items()})
    except MalformedFrame as error:
        raise BadInput(f"the observation of {name} cannot be used: {error}") from None
    if contents.unread:
        raise BadInput(f"{contents.unread[0][0]} of {name} cannot be read as a picture")
    own_keys = [(example["parts"][places[key]][0] or ["image"])[-1] for (key,) in contents.pictures_at]
    uses = Counter(own_keys)
    pictures: dict[str, int | None] = {
        own if uses[own] == 1 and "/" not in own and not own.isdigit() else found: places[key]
        for own, found, (key,) in zip(own_keys, contents.pictures, contents.pictures_at, strict=True)
    }
    known = pictures | ({RENDERED: None} if example["can_render"] else {})
    for camera in wanted:
        if camera not in known:
            raise BadInput(f"{name} has no camera {camera!r} (valid: {', '.join(known) or 'none'})")
    cameras = {camera: known[camera] for camera in wanted or pictures or known}
    instruction = places[contents.instruction_at[0]] if contents.instruction_at else None
    state = [
        place
        for place, (key, value) in enumerate(zip(keys, values, strict=True))
        if not (place in pictures.values() or isinstance(value, str))
        and (not key or (key,) in contents.state_parts or np.ndim(value) < 2 or value.size < _MAP_VALUES)
    ]
    used = {*cameras.values(), *state, instruction}
    taken = {
        "pictures": list(cameras),
        "state": [keys[place] or "the observation" for place in state],
        "instruction": [] if instruction is None else [keys[instruction]],
        "left out": [key for key, place in places.items() if place not in used],
    }
    words = "; ".join(f"{what}: {one_line(', '.join(parts)) or 'none'}" for what, parts in taken.items())
    return Layout(cameras, state, instruction, words)


def _key(path: list[str], value: Any) -> str:
    """The stacked texts of a batch or a history share one key, and the last of them counts."""
    is_stacked = isinstance(value, str) and len(path) > 1 and path[-1].isdigit()
    return "/".join(path[:-1] if is_stacked else path)
