"""Judges a running goal by tracking error and by progress, never by how long it takes."""

from collections.abc import Sequence

import numpy as np

from arm_harness.core.errors import ArmFault
from arm_harness.core.geometry import Floats
from arm_harness.settings.hardware import HardwareSettings

GOAL_STEP_S = 0.01
MEASURED_STEP_RAD = 0.002
"""Less than this may be sensor noise."""
COMMANDED_STEP_RAD = 0.03
"""An arm that has not moved after this much command is stuck. Smaller mistakes lag or backlash for that."""


class MotionWatchdog:
    """Make a new one after a halt. Times are on the steady clock."""

    def __init__(self, joints: Sequence[str], limits: HardwareSettings) -> None:
        self._joints, self._limits = joints, limits
        self._goal_mark_s = self._goal_moved_at_s = -np.inf
        self._arm_mark: tuple[Floats, Floats] | None = None
        self._due_to_move_s = 0.0

    def start_from_rest(self, now_s: float) -> None:
        """The arm's record goes on, or one that is stuck would pass as long as its goals were short."""
        self._goal_moved_at_s = now_s

    def check_goal(self, now_s: float, along_s: float, grace_s: float) -> None:
        """`along_s` is the driver's progress, counted across joined goals."""
        if along_s >= self._goal_mark_s + GOAL_STEP_S:
            self._goal_mark_s, self._goal_moved_at_s = along_s, now_s
        elif (stood_s := now_s - self._goal_moved_at_s) > self._limits.stall_s + grace_s:
            raise ArmFault(f"the trajectory has made no progress for {stood_s:.1f} s")

    def check_arm(self, now_s: float, commanded_rad: Floats, measured_rad: Floats) -> None:
        errors = np.abs(commanded_rad - measured_rad)
        if errors.max() > self._limits.tracking_rad:
            raise ArmFault(
                f"{self._joints[int(errors.argmax())]} is {errors.max():.3f} rad from its command, "
                f"over hardware.tracking_rad = {self._limits.tracking_rad:g}"
            )
        if self._arm_mark is None or np.abs(measured_rad - self._arm_mark[1]).max() > MEASURED_STEP_RAD:
            self._arm_mark = commanded_rad, measured_rad
        asked_rad = np.abs(commanded_rad - self._arm_mark[0]).max()
        if asked_rad <= 2 * MEASURED_STEP_RAD:
            self._due_to_move_s = now_s
        elif (
            asked_rad > COMMANDED_STEP_RAD and (stood_s := now_s - self._due_to_move_s) > self._limits.stall_s
        ):
            raise ArmFault(f"the arm has not moved for {stood_s:.1f} s, though its command has")
