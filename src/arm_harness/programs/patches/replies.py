"""Reads what a hook returns. Anything that is not exactly a reply raises HookError."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from arm_harness.control.chunk import MAX_CHUNK_STEPS, Chunk
from arm_harness.control.primitives import Motion
from arm_harness.errors import BadInput, one_line
from arm_harness.geometry import Pose, quat_yaws
from arm_harness.observation import ArmState, arm_index
from arm_harness.settings.files import Section, validate
from arm_harness.teacher.codec import from_plain
from arm_harness.teacher.contract import InvalidReply
from arm_harness.teacher.replies import Primitives
from arm_harness.teacher.request import Hint

MAX_TEXT_CHARS = 300
MAX_RULES = 16
HINT_VALUES = {"note": 0, "caution": 0, "offset": 3, "avoid": 6}

R = TypeVar("R", bound=Section)


class HookError(Exception):
    """A hook's reply cannot be used."""


def _folded(text: Any) -> Any:
    return one_line(text, MAX_TEXT_CHARS) if isinstance(text, str) else text


Text = Annotated[str, BeforeValidator(_folded)]
Reason = Annotated[Text, Field(min_length=1)]
Number = Annotated[float, Field(ge=-1e6, le=1e6)]
PerStep = Field(None, min_length=1, max_length=MAX_CHUNK_STEPS)


class HintReply(Section):
    kind: Literal["note", "avoid", "offset", "caution"] = "note"
    text: Text = ""
    values_m: tuple[Number, ...] = ()

    @model_validator(mode="after")
    def _fits_its_kind(self) -> "HintReply":
        if len(self.values_m) != HINT_VALUES[self.kind]:
            raise ValueError(f"a hint of kind {self.kind} has {HINT_VALUES[self.kind]} values_m")
        if any(low > high for low, high in zip(self.values_m, self.values_m[3:], strict=False)):
            raise ValueError("a box is x, y, z low, then x, y, z high")
        return self

    @property
    def hint(self) -> Hint:
        return Hint(self.kind, self.text, self.values_m)


class InitReply(Section):
    rules: tuple[HintReply, ...] = Field((), max_length=MAX_RULES)
    skills: dict[str, list[Any]] = Field({}, max_length=MAX_RULES)


class ActionReply(Section):
    allow: Text | None = None
    block: Reason | None = None
    review: Reason | None = None
    rewrite: Reason | None = None
    force: Reason | None = None
    path_m: tuple[tuple[Number, Number, Number], ...] | None = PerStep
    yaws_rad: tuple[Number, ...] | None = PerStep
    widths_m: tuple[Number, ...] | None = PerStep
    done: bool | None = None
    arm: Text = ""
    motions: str | list[Any] | None = None

    @model_validator(mode="after")
    def _says_one_thing(self) -> "ActionReply":
        given = self.model_fields_set
        parts = {"rewrite": {"path_m", "yaws_rad", "widths_m", "done", "arm"}, "force": {"motions"}}
        verbs = given & {"allow", "block", "review", "rewrite", "force"}
        if len(verbs) != 1:
            raise ValueError("give exactly one of allow, block, review, rewrite and force")
        verb = verbs.pop()
        wanted = parts.get(verb, set())
        stray = given - wanted - {verb}
        if stray:
            raise ValueError(f"{min(stray)} does not go with {verb}")
        wanted = wanted - {"arm"}
        if wanted and not given & wanted:
            raise ValueError(f"{verb} needs {' or '.join(sorted(wanted))}")
        return self

    def rewritten(self, chunk: Chunk, arms: Sequence[ArmState]) -> Chunk:
        """What is not given is kept, stretched to the new number of steps."""
        lengths = {len(each) for each in (self.path_m, self.yaws_rad, self.widths_m) if each}
        if len(lengths) > 1:
            raise HookError("path_m, yaws_rad and widths_m must have the same length")
        steps = lengths.pop() if lengths else chunk.steps
        if steps != chunk.steps and not self.path_m:
            raise HookError(f"without path_m, a rewrite keeps the chunk's {chunk.steps} steps")
        kept = np.ceil(np.arange(1, steps + 1) * chunk.steps / steps).astype(int) - 1
        paths = [path[kept] for path in chunk.paths]
        arm = arm_of(arms, self.arm) if self.arm or self.path_m or self.yaws_rad or self.widths_m else 0
        old = paths[arm]
        positions_m, quats = np.array(self.path_m or old.positions_m), old.quats
        if self.yaws_rad:
            turns = np.outer(np.array(self.yaws_rad) - quat_yaws(quats), (0, 0, 1))
            poses = map(Pose, positions_m, quats)
            quats = np.array([pose.turned(turn[None])[0] for pose, turn in zip(poses, turns, strict=True)])
        paths[arm] = replace(
            old,
            positions_m=positions_m,
            quats=quats,
            widths_m=np.array(self.widths_m or old.widths_m),
            joints_rad=np.zeros((0, 0)) if self.path_m or self.yaws_rad else old.joints_rad,
        )
        return replace(chunk.along(paths), source="hook", done=chunk.done if self.done is None else self.done)


def arm_of(arms: Sequence[ArmState], name: str) -> int:
    try:
        return arm_index(arms, name)
    except BadInput as error:
        raise HookError(str(error)) from error


class StepReply(Section):
    hint: HintReply | None = None
    recover: Reason | None = None
    motions: str | list[Any] | None = None

    @model_validator(mode="after")
    def _motions_have_a_reason(self) -> "StepReply":
        if self.motions is not None and self.recover is None:
            raise ValueError("motions go with recover")
        return self


def read_reply(model: type[R], value: Any) -> R:
    if not isinstance(value, dict):
        raise HookError(f"it returned {one_line(repr(value), 40)}; return None or a dict")
    try:
        return validate(model, value, {}, "its reply")
    except BadInput as error:
        raise HookError(str(error)) from error


def read_motions(values: list[Any]) -> tuple[Motion, ...]:
    """Written as a teacher writes them, such as `{"name": "move_by", "dz_m": 0.03}`."""
    try:
        reply = from_plain({"kind": "primitives", "primitives": values})
    except InvalidReply as error:
        raise HookError(str(error).replace("reply.primitives", "motions")) from error
    assert isinstance(reply, Primitives)
    motions = tuple(each for each in reply.primitives if isinstance(each, Motion))
    if not motions or len(motions) < len(values):
        raise HookError("motions must list one or more of move_to, move_by, rotate_down, grip and hold")
    return motions
