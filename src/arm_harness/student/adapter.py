"""Makes a policy of anything that maps named arrays to named arrays, by way of a profile."""

import math
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
from scipy.spatial.transform import Rotation

from arm_harness.core.chunk import LEAD_TICKS, TICK_S
from arm_harness.core.errors import StudentError, unknown_name
from arm_harness.core.geometry import Floats
from arm_harness.core.observation import ArmState, Observation
from arm_harness.core.policy import Action
from arm_harness.robot.profile import Robot
from arm_harness.student.checked import numbers
from arm_harness.student.inputs import about_z, policy_inputs
from arm_harness.student.profile import Profile

MAX_ROWS = 2000


class ArrayPolicy(Protocol):
    """openpi's own idea of a policy."""

    def infer(self, inputs: dict[str, Any]) -> Mapping[str, Any]: ...

    def reset(self) -> None: ...


class ProfiledPolicy:
    def __init__(self, model: ArrayPolicy, profile: Profile, instruction: str, robot: Robot) -> None:
        self._model = model
        self._profile = profile
        self._instruction = instruction
        self._robot = robot

    def reset(self) -> None:
        self._model.reset()

    def infer(self, observation: Observation) -> Action:
        profile, actions = self._profile, self._profile.actions
        outputs = self._model.infer(policy_inputs(profile, observation, self._instruction, self._robot))
        rows = _output(outputs, actions.key)
        given, columns = rows.shape, profile.columns(self._robot)
        rows = np.atleast_2d(rows[0] if rows.ndim == 3 and len(rows) == 1 else rows)
        if rows.shape[1:] != (columns,) or not 1 <= len(rows) <= MAX_ROWS:
            raise StudentError(
                f"the student's actions have shape {given}, but profile {profile.name} needs (N, {columns})"
            )
        used = rows[: actions.execute]
        done = bool(actions.done_key in outputs and (_output(outputs, actions.done_key) > 0.5).any())
        offsets = self._offsets(used[:, :-1], observation.arm)
        offsets, widths_m = resample(offsets, self._widths_m(used[:, -1]), profile.rate_hz)
        return Action(offsets, widths_m, done and len(used) == len(rows), actions.space)

    def _offsets(self, motion: Floats, arm: ArmState) -> Floats:
        actions = self._profile.actions
        if actions.clip:
            motion = np.clip(motion, -actions.clip, actions.clip)
        if actions.space == "tool":
            moves_m = motion[:, :3] * (actions.scale_m * actions.gain)
            return self._tool_offsets(moves_m, motion[:, 3:] * (actions.scale_rad * actions.gain), arm)
        angles_rad = motion * (actions.scale_rad * actions.gain)
        if actions.mode == "absolute":
            # The chunk starts where a moving arm will be LEAD_TICKS after it was observed.
            return angles_rad - (arm.joints_rad + np.nan_to_num(arm.joint_speeds_rad_s) * LEAD_TICKS * TICK_S)
        return np.cumsum(angles_rad, axis=0) if actions.mode == "step" else angles_rad

    def _tool_offsets(self, moves_m: Floats, turns_rad: Floats, arm: ArmState) -> Floats:
        actions, frame = self._profile.actions, self._profile.frame
        if actions.mode == "step":
            moves_m, turns_rad = _accumulate(moves_m, turns_rad, carried=actions.axes == "tool")
        axes = arm.tool @ about_z(frame.tool_yaw_deg) if actions.axes == "tool" else about_z(-frame.yaw_deg)
        return np.hstack((moves_m @ axes.rotation.T, turns_rad @ axes.rotation.T))

    def _widths_m(self, values: Floats) -> Floats:
        gripper, open_m = self._profile.gripper, self._robot.gripper.open_width_m
        if gripper is None:
            return values * self._profile.frame.length_unit_m
        opened = np.clip((values - gripper.closed) / (gripper.open - gripper.closed), 0.0, 1.0)
        return np.where(opened >= 0.5, open_m, 0.0) if gripper.binary else opened * open_m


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


def _accumulate(moves_m: Floats, turns_rad: Floats, carried: bool) -> tuple[Floats, Floats]:
    """Steps as offsets from the start. `carried` axes turn with the tool."""
    total, moves, turns = Rotation.identity(), [], []
    for move_m, turn_rad in zip(moves_m, turns_rad, strict=True):
        step = Rotation.from_rotvec(turn_rad)
        moves.append(total.apply(move_m) if carried else move_m)
        total = total * step if carried else step * total
        turns.append(total.as_rotvec())
    return np.cumsum(moves, axis=0), np.array(turns)


def _output(outputs: object, key: str) -> Floats:
    if not isinstance(outputs, Mapping):
        raise StudentError(f"the student returned a {type(outputs).__name__}, not a map with {key!r}")
    if key not in outputs:
        raise StudentError(f"the profile asks for an {unknown_name('output', key, map(str, outputs))}")
    return numbers(outputs[key], key)
