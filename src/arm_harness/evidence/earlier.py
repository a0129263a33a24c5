"""Reads the events of recordings of versions 1 and 2.

There, every value had a message of its own and knew one arm. What a message had no place for came just before
it, as JSON on `ADDITIONS_TOPIC`, whose keys are dotted paths into the value.
"""

import json
from base64 import b64decode
from collections.abc import Callable
from typing import Any

import numpy as np

from arm_harness.action_space import ActionSpace
from arm_harness.control.chunk import Chunk, ToolPath
from arm_harness.evidence.plain import from_plain, to_plain
from arm_harness.harness.events import Event

ADDITIONS_TOPIC = "/arbiter/additions"
_UNIONS = ("Reply", "Motion", "Primitive")
_OPTIONAL = ("refusal", "proposal", "last", "reply", "checkpoint", "yaw_rad", "speed_m_s")

Plain = dict[str, Any]


def earlier_event(cls: type[Event], message: Any, additions: str) -> Event:
    """Its pictures refer to their Image messages, as those of today's recordings do."""
    plain = _plain(message)
    for path, added in json.loads(additions or "{}").items():
        *parents, name = path.split(".")
        holder = plain
        for parent in parents:
            holder = holder[int(parent)] if isinstance(holder, list) else holder[parent]
        holder[name] = _added(added)
    event: Event = from_plain(cls, _upgraded(plain))
    return event


def _plain(message: Any) -> Any:
    if isinstance(message, list):
        return [_plain(item) for item in message]
    if not hasattr(message, "__slots__"):
        return message
    kind = type(message).__name__
    members = {name: _plain(getattr(message, name)) for name in message.__slots__}
    if kind in _UNIONS:
        (only,) = (item for given in members.values() for item in given)
        return only
    if kind == "Pixels":
        return {"shape": [0, message.shape[1], 3], "data": []}
    for name in _OPTIONAL:
        if isinstance(members.get(name), list):
            members[name] = next(iter(members[name]), None)
    return {"type": kind, **members}


def _added(added: Any) -> Any:
    if isinstance(added, list):
        return [_added(item) for item in added]
    if not isinstance(added, dict):
        return added
    if "dtype" in added:
        return {"shape": added["shape"], "data": np.frombuffer(b64decode(added["data"]), added["dtype"])}
    return {"type": added["class"], **{name: _added(own) for name, own in added["fields"].items()}}


def _upgraded(plain: Any) -> Any:
    if isinstance(plain, list):
        return [_upgraded(item) for item in plain]
    if not isinstance(plain, dict) or "data" in plain:
        return plain
    members = {name: _upgraded(own) for name, own in plain.items()}
    upgrade = _UPGRADES.get(members.get("type", ""))
    return members | upgrade(members) if upgrade else members


def _arms(tool: Plain, width_m: float, **more: Any) -> list[Plain]:
    """A tool whose place was not known had NaN for it."""
    return [] if np.isnan(tool["position_m"][0]) else [{"tool": tool, "width_m": width_m, **more}]


def _chunk(old: Plain) -> Plain:
    path = from_plain(ToolPath, old)
    paths = (path,) if len(path.widths_m) else ()
    if "rows" in old:
        return {"space": to_plain(ActionSpace(), ActionSpace), "paths": to_plain(paths, tuple[ToolPath, ...])}
    driven = to_plain(Chunk.of_paths(paths), Chunk)
    return {name: driven[name] for name in ("rows", "space", "paths")}


_UPGRADES: dict[str, Callable[[Plain], Plain]] = {
    "Chunk": _chunk,
    "Observation": lambda old: {"arms": _arms(**old["arm"])},
    "Setpoint": lambda old: {"arms": _arms(old["tool"], old["width_m"], joints_rad=old["joints_rad"])},
    "Receipt": lambda old: {"measured": _arms(old["reached"], old["reached_width_m"])},
    "Checkpoint": lambda old: {"arms": _arms(old["tool"], old["width_m"])},
}
