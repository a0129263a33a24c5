"""Settings under `envs.`, for the foreign world that `env` names."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, JsonValue

from arm_harness.settings.files import Section, UserPath

WORLDS = {"metaworld": "TASK", "gym": "ID"}
"""Each kind of `--env`, with what follows its colon. `guests/KIND_world.py` runs it."""


def _typed(value: JsonValue) -> JsonValue:
    """Settings are read as text, and no model says what type an argument has. To Python, "false" is true."""
    if isinstance(value, dict):
        return {key: _typed(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_typed(each) for each in value]
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"-?(0|[1-9]\d{0,17})(\.\d+)?([eE][-+]?\d\d?)?", value, re.ASCII):
        return int(value) if value.lstrip("-").isdigit() else float(value)
    return {"true": True, "false": False}.get(value.lower(), value)


def _known_kind(env: str) -> str:
    kind, _, name = env.partition(":")
    if env and (kind not in WORLDS or not name):
        forms = " or ".join(map(":".join, WORLDS.items()))
        raise ValueError(f"{env[:80]!r} is not {forms}, such as metaworld:drawer-open")
    # Meta-World's own names end in its version.
    return env.removesuffix("-v3") if kind == "metaworld" else env


Env = Annotated[str, Field(max_length=200), AfterValidator(_known_kind)]


class EnvSettings(Section):
    python: UserPath = ""
    """The Python that runs the world. By default one is set up in the cache."""
    cameras: tuple[str, ...] = Field((), max_length=8)
    """The world's cameras to use. By default `corner4` and `behindGripper`, or a `gym:` world's own."""
    image_px: int = Field(224, ge=32, le=480)
    """The side of Meta-World's pictures."""
    render: bool | None = None
    """Whether observations have pictures. By default only for a recording, or your own student or teacher."""
    instruction: str = Field("", max_length=2000)
    """What the student and the teacher are told to do. By default the task's name."""
    max_steps: int | None = Field(None, ge=1, le=100_000)
    """End an episode after this many steps, if the world has not ended it."""
    demonstrations: int | None = Field(None, ge=1, le=1000)
    """How many the cloned student learns from. By default the fewest with which it often succeeds."""
    arguments: dict[str, Annotated[JsonValue, AfterValidator(_typed)]] = Field(default_factory=dict)
    """Keyword arguments for `gymnasium.make`."""
    timeout_s: float = Field(60.0, gt=0, le=3600)
    """The deadline for a reset, a chunk or a picture."""
