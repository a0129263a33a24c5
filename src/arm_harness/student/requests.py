"""Finds the pictures, the state and the instruction in what a client or a world wrote for its own policy."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from arm_harness.errors import one_line
from arm_harness.geometry import Floats
from arm_harness.observation import MAX_STATE_VALUES, Pixels
from arm_harness.student.frames import MalformedFrame
from arm_harness.util.pixels import MAX_PIXELS, as_rgb

MAX_DEPTH = 8
MAX_VALUES = 1024
MAX_PICTURES = 16
MAX_INSTRUCTION_CHARS = 2000
INSTRUCTION_NAMES = (
    *("prompt", "task_description", "instruction", "language_instruction", "language", "task"),
    *("natural_language_instruction", "task_instruction", "instructions", "prompts", "lang", "mission"),
)
_PICTURE_WORDS = {"image", "img", "rgb", "bgr", "video", "pixel", "jpeg", "jpg", "png"}
_CAMERA_WORDS = _PICTURE_WORDS | {"cam", "camera", "frame", "view", "gray", "grey"}
_OTHER_WORDS = {"action", "noise", "depth", "mask", "seg", "segmentation", "embedding", "feature", "token"}
_OTHER_WORDS |= {"pointcloud", "cloud", "pcd", "time", "timestamp", "stamp", "id", "intrinsic", "extrinsic"}
"""What these name has the shape of a picture or of a state often enough, and is neither."""
_MAX_LISTED_CAMERAS = 4
"""A longer list of pictures is one camera's history."""
_SMALLEST_UNNAMED_PX = 16

KeyPath: TypeAlias = tuple[Any, ...]
"""The keys, and places in lists, that lead to a value."""


@dataclass(frozen=True, eq=False)
class Contents:
    """Pictures are (height, width, 3) and named by the end of their key. `state_parts` may be empty.

    `unread` lists what is named or encoded as a picture, and cannot be read as one.
    """

    pictures: dict[str, Pixels]
    pictures_at: tuple[KeyPath, ...]
    state_parts: dict[KeyPath, Floats]
    state: Floats
    instruction: str
    instruction_at: KeyPath | None
    unread: tuple[KeyPath, ...]
    left_out: tuple[KeyPath, ...]

    def __str__(self) -> str:
        pictures = ", ".join(f"{name} {rgb.shape[1]}x{rgb.shape[0]}" for name, rgb in self.pictures.items())
        state = ", ".join(f"{key_text(path)} ({len(part)})" for path, part in self.state_parts.items())
        taken = {
            "pictures": pictures,
            "state": state,
            "instruction": key_text(self.instruction_at or ()),
            "left out": ", ".join(map(key_text, self.left_out)),
        }
        return "; ".join(f"{what}: {one_line(keys) or 'none'}" for what, keys in taken.items())


def read_request(request: Mapping[Any, Any]) -> Contents:
    """Of a batch or a history it takes the last. Raises MalformedFrame past the limits above."""
    values = leaves(request)
    instruction_at = _instruction_path(values)
    instruction = text_of(values[instruction_at]) or "" if instruction_at else ""
    if len(instruction) > MAX_INSTRUCTION_CHARS:
        raise MalformedFrame(f"the instruction is over the limit of {MAX_INSTRUCTION_CHARS} characters")
    arrays = {path: _as_array(value) for path, value in values.items() if not _is_other(path)}
    pictures, unread = _pictures(arrays)
    parts = _state_parts({path: value for path, value in arrays.items() if path not in (*pictures, *unread)})
    state = np.concatenate([np.zeros(0), *parts.values()])
    if len(state) > MAX_STATE_VALUES:
        raise MalformedFrame(f"its state has {len(state)} values, over the limit of {MAX_STATE_VALUES}")
    if not np.isfinite(state).all():
        raise MalformedFrame("its state holds NaN or infinity")
    taken = {*pictures, *parts, instruction_at}
    return Contents(
        pictures=dict(zip(_camera_names(list(pictures)), pictures.values(), strict=True)),
        pictures_at=tuple(pictures),
        state_parts=parts,
        state=state,
        instruction=instruction,
        instruction_at=instruction_at,
        unread=tuple(unread),
        left_out=tuple(path for path in values if path not in taken),
    )


def leaves(fields: Any) -> dict[KeyPath, Any]:
    """Each value in nested maps, and in lists of maps or of pictures. Raises MalformedFrame."""
    found = {}
    for path, value in _leaves(fields, ()):
        found[path] = value
        if len(found) > MAX_VALUES:
            raise MalformedFrame(f"it has over the limit of {MAX_VALUES} keys")
    return found


def with_value(fields: Any, path: KeyPath, value: Any) -> Any:
    """A copy with the value at `path` replaced."""
    if not path:
        return value
    key, *rest = path
    copy = dict(fields) if isinstance(fields, Mapping) else list(fields)
    copy[key] = with_value(fields[key], tuple(rest), value) if rest else value
    return copy


def with_instruction(request: Mapping[Any, Any], path: KeyPath, instruction: str) -> dict[Any, Any]:
    """A copy that has this instruction, in the same lists or array as the one that it replaces."""

    def like(given: Any) -> Any:
        if not text_of(given):
            return instruction
        if isinstance(given, list):
            return [like(each) for each in given]
        if isinstance(given, np.ndarray):
            return np.full(given.shape, like(given.item(-1)))
        return instruction.encode() if isinstance(given, bytes) else instruction

    return dict(with_value(request, path, like(leaves(request).get(path))))


def text_of(value: Any) -> str | None:
    """Text or bytes, alone or as the last of a batch or a history."""
    while isinstance(value, list | tuple) and value:
        value = value[-1]
    if isinstance(value, np.ndarray) and value.size and value.dtype.kind in "US":
        value = value.item(-1)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if isinstance(value, str) else None


def key_text(path: KeyPath) -> str:
    return ".".join((text_of(key) or str(key))[:100] for key in path)


def short_name(key: Any) -> str:
    """`observation/wrist_image` and `observation.images.wrist_image` are both `wrist_image`."""
    return _parts((key,))[-1]


def _parts(path: KeyPath) -> list[str]:
    return re.split(r"[./]", key_text(path))


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]+", text.lower())}


def _is_other(path: KeyPath) -> bool:
    """The last part of a key that says anything decides, so `depth_camera.rgb` is a picture."""
    for part in reversed(_parts(path)):
        words = _words(part)
        if words & (_OTHER_WORDS | _PICTURE_WORDS):
            return bool(words & _OTHER_WORDS)
    return False


def _leaves(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    if len(path) > MAX_DEPTH:
        raise MalformedFrame(f"its maps are nested over the limit of {MAX_DEPTH} deep")
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _leaves(inner, (*path, key))
    elif isinstance(value, list) and value and _holds_pictures(value[-1], path):
        every = len(value) <= _MAX_LISTED_CAMERAS and not isinstance(value[-1], Mapping)
        for index in range(0 if every else len(value) - 1, len(value)):
            yield from _leaves(value[index], (*path, index))
    else:
        yield path, value


def _holds_pictures(item: Any, path: KeyPath) -> bool:
    while isinstance(item, list) and item:
        item = item[-1]
    if isinstance(item, np.ndarray):
        return item.ndim > 2 or (item.dtype == np.uint8 and item.size > 64)
    return isinstance(item, Mapping) or (
        isinstance(item, bytes | str) and bool(_words(key_text(path)) & _CAMERA_WORDS)
    )


def _instruction_path(values: dict[KeyPath, Any]) -> KeyPath | None:
    texts = {path: _parts(path) for path, value in values.items() if text_of(value)}
    by_last = (path for name in INSTRUCTION_NAMES for path, parts in texts.items() if parts[-1] == name)
    under_language = (path for path, parts in texts.items() if {"language", "annotation"} & {*parts})
    return next(by_last, None) or next(under_language, None)


def _as_array(value: Any) -> Any:
    """A lone whole number is a counter or an id, and stays as it is. So does a list of anything else."""
    item = value
    while isinstance(item, list | tuple) and item:
        item = item[0]
    is_listed = (
        item is not value and isinstance(item, int | float | np.number | np.ndarray) and np.isrealobj(item)
    )
    if is_listed or isinstance(value, float | np.floating):
        with suppress(ValueError, TypeError):
            # Asking for numbers keeps one long text among them from setting the size of every item.
            return np.asarray(value, np.float64)
    return value


def _pictures(values: dict[KeyPath, Any]) -> tuple[dict[KeyPath, Pixels], list[KeyPath]]:
    pictures: dict[KeyPath, Pixels] = {}
    unread, pixels = [], 0
    for path, value in values.items():
        words = _words(key_text(path))
        try:
            rgb = as_rgb(value) if _may_be_picture(value, named=bool(words & _CAMERA_WORDS)) else None
        except ValueError:
            unread.append(path)
            continue
        if rgb is None:
            size = len(value) if isinstance(value, bytes | str) else getattr(value, "size", 0)
            if words & _PICTURE_WORDS and size >= _SMALLEST_UNNAMED_PX**2:
                unread.append(path)
            continue
        pictures[path] = np.ascontiguousarray(rgb[:, :, ::-1]) if "bgr" in words else rgb
        pixels += rgb.size // 3
        if len(pictures) > MAX_PICTURES or pixels > 2 * MAX_PIXELS:
            raise MalformedFrame(
                f"it has over the limit of {MAX_PICTURES} pictures or {2 * MAX_PIXELS:,} pixels"
            )
    return pictures, unread


def _may_be_picture(value: Any, *, named: bool) -> bool:
    """A table of numbers could pass for a grey picture, so that needs a camera's name, or to be bytes."""
    if not isinstance(value, np.ndarray) or value.dtype.kind in "SU" or value.squeeze().ndim < 2:
        return True
    has_colours = value.ndim > 2 and not {3, 4}.isdisjoint((value.shape[-1], value.shape[-3]))
    is_large = sorted(value.shape[-3:])[-2] >= _SMALLEST_UNNAMED_PX
    return sum((named or value.dtype == np.uint8, has_colours, is_large)) >= 2


def _camera_names(paths: list[KeyPath]) -> list[str]:
    """The shortest end of each key that no other has. It becomes part of a topic's name in the recording."""
    names: list[str] = []
    keys = [_parts(path) for path in paths]
    for index, key in enumerate(keys):
        ends = (key[-length:] for length in range(1, len(key)))
        own = (end for end in ends if sum(other[-len(end) :] == end for other in keys) == 1)
        end = next((each for each in own if not each[0].isdigit()), key)
        name = re.sub(r"\W", "_", "_".join(end)[:60], flags=re.ASCII)
        names.append(name if name[:1].isalpha() and name not in names else f"camera{index}_{name}")
    return names


def _state_parts(values: dict[KeyPath, Any]) -> dict[KeyPath, Floats]:
    """Whatever is under a key named `states` or `state`. Without one, every vector, in the order sent."""
    numbers = {
        path: np.atleast_1d(value.squeeze())
        for path, value in values.items()
        if isinstance(value, np.ndarray) and value.dtype.kind in "fiu" and value.size
    }
    named = (
        {path: part for path, part in numbers.items() if name in _parts(path)} for name in ("states", "state")
    )
    vectors = {
        path: part
        for path, part in numbers.items()
        if part.ndim == 1 or _words(key_text(path)) & {"state", "proprio", "qpo", "joint", "gripper", "eef"}
    }
    parts = next(filter(None, named), vectors)
    # Beside other parts, a column is the history of one number, such as a gripper's.
    width = {
        path: (values[path] if len(parts) > 1 and values[path].ndim else part).shape[-1]
        for path, part in parts.items()
    }
    return {path: part.ravel()[-width[path] :].astype(np.float64) for path, part in parts.items()}
