"""What a frame on openpi's wire, or on one of its dialects, asks for."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from arm_harness.serve.client import ClientRequest, read_success
from arm_harness.student import openpi
from arm_harness.student.frames import MalformedFrame
from arm_harness.student.requests import leaves, short_name, text_of

END_KEY = "episode_end"
"""A client may send `{"episode_end": {"success": True}}`. It never reaches the policy."""
WORLD_KEYS = ("env_id", "env_idx", "env_index", "world_id")
COMMAND_KEYS = ("endpoint", "type", "method", "command", "cmd", "op", "__command__")
_INFERENCES = ("infer", "predict", "act", "get_action", "predict_action", "step", "observation")


@dataclass(frozen=True, eq=False)
class Message:
    """A `reset` and a `command` are for the policy's server, and ask for no actions.

    `world` and `episode_id` are empty unless the client gives them. `begins` says that a request is the
    first of an episode.
    """

    kind: Literal["request", "end", "reset", "command"]
    request: ClientRequest
    world: str
    episode_id: str
    success: bool | None = None
    begins: bool = False


def read_message(frame: bytes) -> Message:
    """Raises MalformedFrame."""
    fields = openpi.unpack(frame)
    if not isinstance(fields, dict):
        raise MalformedFrame(f"a request is a map, not a {type(fields).__name__}")
    named = {short_name(path[-1]): value for path, value in leaves(fields).items()}
    world = next((_label(named[key]) for key in WORLD_KEYS if key in named), "")
    episode_id = _label(named.get("episode_id"))
    request = ClientRequest.read({} if END_KEY in fields else fields)
    if END_KEY in fields:
        return Message("end", request, world, episode_id, success=read_success(fields[END_KEY]))
    commands = {(text_of(fields.get(key)) or "").lower() for key in COMMAND_KEYS} - {"", *_INFERENCES}
    says_reset = any(_label(fields.get(key)) in ("True", "1") for key in ("reset", "__reset__"))
    observes = bool(request.contents.pictures or len(request.contents.state))
    if "reset" in commands or (says_reset and not observes):
        return Message("reset", request, world, episode_id)
    kind: Literal["request", "command"] = "command" if commands and not observes else "request"
    return Message(kind, request, world, episode_id, begins=says_reset)


def _label(value: Any) -> str:
    """Text or a number, alone or in a batch of one."""
    if isinstance(value, np.ndarray | np.generic) and value.size == 1:
        value = value.item()
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    return (str(value) if isinstance(value, int | float) else text_of(value) or "")[:200]
