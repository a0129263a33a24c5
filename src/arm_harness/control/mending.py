"""Smooths and slows an action that is too rough or too fast for the limit gate.

It loosens nothing. The result still has to pass the gate, and an action that cannot be mended within the
settings' bounds is left as it was, so that the gate's refusal names what the student asked for.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from arm_harness.control.actions import columns_of, in_metres, path_of, retimed
from arm_harness.control.chunk import MAX_CHUNK_STEPS, Chunk, Setpoint
from arm_harness.control.generator import MotionGenerator
from arm_harness.control.limits import LimitGate
from arm_harness.geometry import Floats
from arm_harness.robot.kinematics import Kinematics
from arm_harness.robot.profile import Robot
from arm_harness.settings.student import MendSettings
from arm_harness.student.contract import Action

STIFFNESSES = np.geomspace(1e-3, 1e3, 13)
"""The weights of bending against fit, among which the smoother chooses."""
RETIMING_ROUNDS = 8
MARGIN = 1.05
"""Retiming aims this far inside a limit. At 1 it would only creep towards it."""


class Mender:
    def __init__(self, robot: Robot, settings: MendSettings) -> None:
        self._settings = settings
        self._generator = MotionGenerator(robot)
        self._kinematics = [Kinematics(arm) for arm in robot.by_arm.values()]
        self._gates = list(map(LimitGate, robot.by_arm.values(), self._kinematics))

    def mend(self, action: Action, chunk: Chunk, start: Setpoint) -> Chunk:
        """The action's own chunk, unless that breaks a limit on speed or acceleration and can be mended."""
        if not self._settings.distance_m:
            return chunk
        # The upper bound spares the arithmetic below from absurd numbers.
        if not 1 < self._strain(chunk, start).max() < MAX_CHUNK_STEPS:
            return chunk
        for offsets in _smoothings(action):
            smooth = replace(action, offsets=offsets)
            if not self._is_near(smooth, action, start):
                continue
            places = self._timing(smooth, start)
            if places is None:
                break
            mended = retimed(smooth, places)
            if self._is_near(mended, _along_straight_lines(action, places), start):
                return self._generator.from_action(mended, start)
        return chunk

    def _strain(self, chunk: Chunk, start: Setpoint) -> Floats:
        """All arms keep one clock, so a step is as slow as the arm that needs it most."""
        paths, strains = chunk.paths, []
        for path, arm, kinematics, gate in zip(paths, start.arms, self._kinematics, self._gates, strict=True):
            if path.joints_rad.size:
                joints_rad = kinematics.unwrapped(arm.joints_rad, path.joints_rad)
            else:
                joints_rad = kinematics.solve(arm.joints_rad, path.positions_m, path.quats).joints_rad
            strains.append(gate.strain(arm, path.positions_m, joints_rad))
        strain: Floats = np.max(strains, axis=0)
        return strain

    def _timing(self, action: Action, start: Setpoint) -> Floats | None:
        """Where along the action each step should end. Only the stretches that need it are slowed."""
        steps = len(action.offsets)
        most_steps = min(self._settings.slowdown * steps, MAX_CHUNK_STEPS)
        places = np.arange(1.0, steps + 1)
        for _ in range(RETIMING_ROUNDS):
            strain = self._strain(self._generator.from_action(retimed(action, places), start), start)
            if strain.max() <= 1:
                return places
            # A step's neighbours slow down with it, or the change of pace would itself be too hard.
            nearby = sliding_window_view(np.pad(strain, 1), 3).max(axis=1)
            durations = np.maximum(MARGIN * nearby, 1.0)
            times = np.concatenate(([0.0], np.cumsum(durations)))
            if not times[-1] <= most_steps:
                return None
            ticks = np.linspace(0, times[-1], min(math.ceil(times[-1]), int(most_steps)) + 1)[1:]
            places = np.interp(ticks, times, np.concatenate(([0.0], places)))
        return None

    def _is_near(self, changed: Action, proposed: Action, start: Setpoint) -> bool:
        for own, arm, kinematics in zip(
            columns_of(changed, start), start.arms, self._kinematics, strict=True
        ):
            new, old = changed.offsets[:, own], proposed.offsets[:, own]
            if changed.space == "tool":
                gaps_m, gap_rad = (new - old)[:, :3], np.linalg.norm((new - old)[:, 3:], axis=1).max()
            else:
                positions = kinematics.tool_positions
                gaps_m = positions(arm.joints_rad + new) - positions(arm.joints_rad + old)
                gap_rad = np.abs(new - old).max()
            gap_m = np.linalg.norm(gaps_m, axis=1).max()
            if not (gap_m <= self._settings.distance_m and gap_rad <= self._settings.turn_rad):
                return False
        return True


def _smoothings(action: Action) -> list[Floats]:
    """The offsets with their jitter removed, and then ever less of it, down to none.

    This is Whittaker's smoother, pinned at the start. Generalised cross-validation picks the first
    stiffness, so a clean path keeps its corners and a noisy one is averaged over many rows.
    """
    steps = len(action.offsets)
    bending = np.diff(np.eye(steps + 1), n=2, axis=0)[:, 1:]
    roughness, modes = np.linalg.eigh(bending.T @ bending)
    kept = 1 / (1 + np.outer(STIFFNESSES, roughness))
    energies = ((modes.T @ in_metres(action, action.offsets)) ** 2).sum(axis=1)
    scores = (1 - kept) ** 2 @ energies / np.maximum((1 - kept).sum(axis=1) ** 2, 1e-12)
    amplitudes = modes.T @ action.offsets
    stiffest_first = kept[: int(np.argmin(scores)) + 1][::-1]
    return [*(modes @ (shares[:, None] * amplitudes) for shares in stiffest_first), action.offsets]


def _along_straight_lines(action: Action, places: Floats) -> Action:
    path = path_of(action)
    columns = [np.interp(places, np.arange(len(path)), column) for column in path.T]
    return replace(action, offsets=np.column_stack(columns))
