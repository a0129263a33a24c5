"""Makes a student of anything that maps named arrays to named arrays, as openpi's policies do."""

import math
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from arm_harness.control.chunk import LEAD_TICKS, TICK_S
from arm_harness.errors import StudentError
from arm_harness.geometry import Floats
from arm_harness.observation import ArmState, Observation
from arm_harness.student.checked import guarded
from arm_harness.student.contract import Action
from arm_harness.student.inputs import arm_inputs
from arm_harness.student.outputs import (
    action_rows,
    gripper_widths_m,
    joint_offsets,
    says_done,
    tool_offsets,
)
from arm_harness.student.profile import Profile


class ArrayPolicy(Protocol):
    def infer(self, inputs: dict[str, Any]) -> Mapping[str, Any]: ...

    def reset(self) -> None: ...


class ProfiledPolicy:
    """For an arm that we drive. The profile turns the policy's rows into offsets at 20 Hz."""

    def __init__(self, model: ArrayPolicy, profile: Profile, instruction: str, open_width_m: float) -> None:
        self._model = model
        self._profile = profile
        self._instruction = instruction
        self._open_width_m = open_width_m

    @property
    def metadata(self) -> object:
        """What its server last said of itself, if it has one."""
        return getattr(self._model, "metadata", None)

    def reset(self) -> None:
        self._model.reset()

    def infer(self, observation: Observation) -> Action:
        profile, arms = self._profile, observation.arms
        outputs = self._model.infer(arm_inputs(profile, observation, self._instruction, self._open_width_m))
        rows = action_rows(outputs, profile)
        used = rows[: profile.actions.execute]
        action = Action.of_arms(*map(self._of_arm, arms, np.hsplit(used, len(arms))))
        return replace(action, done=says_done(outputs, profile) and len(used) == len(rows))

    def _of_arm(self, arm: ArmState, used: Floats) -> Action:
        profile = self._profile
        in_joints = profile.actions.space == "joint"
        if in_joints:
            # The chunk starts where a moving arm will be LEAD_TICKS after it was observed.
            start_rad = arm.joints_rad + np.nan_to_num(arm.joint_speeds_rad_s) * LEAD_TICKS * TICK_S
            offsets = joint_offsets(profile, used, start_rad)
        else:
            offsets = tool_offsets(profile, used, arm.tool)
        widths_m = gripper_widths_m(profile, used, self._open_width_m)
        offsets, widths_m = resample(offsets, widths_m, profile.rate_hz)
        return Action(offsets, widths_m, space="joint" if in_joints else "tool")


class ForeignPolicy:
    """For a foreign world, which takes the policy's rows unchanged. It runs the first `max_rows` of them."""

    def __init__(
        self,
        model: ArrayPolicy,
        inputs_for: Callable[[Observation], Any],
        profile: Profile | None,
        max_rows: int | None,
    ) -> None:
        self._model = model
        self._inputs_for = inputs_for
        self._profile = profile
        self._max_rows = max_rows
        self.answer: Any = None
        """The latest, whole and as the policy gave it."""
        self.proposed: Floats = np.zeros((0, 0))
        """Those of its rows that would run."""
        self.has_failed = False
        """Whether its latest call raised."""

    @property
    def metadata(self) -> object:
        """What its server last said of itself, if it has one."""
        return getattr(self._model, "metadata", None)

    def reset(self) -> None:
        self.has_failed = True
        guarded(self._model.reset)
        self.has_failed = False

    def infer(self, observation: Observation) -> Action:
        self.has_failed = True
        inputs = self._inputs_for(observation)
        # A copy, so that a policy which reuses its buffers cannot change an answer after its review.
        answer: Any = guarded(lambda: deepcopy(self._model.infer(inputs)))
        self.answer = answer.rows if isinstance(answer, Action) else answer
        rows = action_rows(self.answer, self._profile)[: self._max_rows]
        if self.proposed.shape[1] not in (0, rows.shape[1]):
            raise StudentError(
                f"the student gave {rows.shape[1]} columns, after {self.proposed.shape[1]} before"
            )
        self.proposed, self.has_failed = rows, False
        return Action.of_rows(self.proposed)


def resample(offsets: Floats, widths_m: Floats, rate_hz: float) -> tuple[Floats, Floats]:
    """The same motion at 20 Hz, stretched by under a tick where that lets it end on one."""
    rows = len(offsets)
    steps = math.ceil(rows / rate_hz / TICK_S - 1e-9)
    if steps == rows:
        return offsets, widths_m
    at = np.arange(1, steps + 1) * rows / steps
    columns = [np.interp(at, np.arange(rows + 1), np.concatenate(([0.0], column))) for column in offsets.T]
    # A gripper command is held, since half way between open and shut is neither.
    return np.column_stack(columns), widths_m[np.ceil(at - 1e-9).astype(int) - 1]
