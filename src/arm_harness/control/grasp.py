"""Judges a real gripper by its width, since drivers disagree about how a grasp ends.

A stock controller aborts with `stalled`, or succeeds, or with a noisy encoder never answers. Franka's aborts
without `stalled`. A dead or inactive one accepts the goal too. Only the fingers tell these apart.
"""

import math
from dataclasses import dataclass

from arm_harness.errors import ArmFault
from arm_harness.robot.schema import GripperProfile

REACHED_M = 0.005
MOVED_M = 0.001
"""Less than this may be sensor noise."""
EMPTY_M = 0.003
STILL_S = 0.2
"""Fingers that moved, and then stood for this long, have met something."""
LATE_S = 0.25
"""The arm waits for fingers that are further than this behind the profile's speed."""
SAME_STROKE_S = 1.0


@dataclass
class _Stroke:
    """The goals in one direction. A policy closes the gripper in a ramp of small ones."""

    closing: bool
    start_m: float
    start_s: float
    moved_s: float | None = None
    """When the fingers last moved."""


class GripperWatch:
    """Times are on the steady clock."""

    def __init__(self, profile: GripperProfile, timeout_s: float, arm: str = "") -> None:
        self.name = f"{arm} gripper".strip()
        self._profile, self._timeout_s = profile, timeout_s
        self._stroke: _Stroke | None = None
        self._target_m = self._mark_m = math.nan
        self._commanded_s = 0.0
        self.settled = True
        """The fingers have reached the last goal, or rest on something."""
        self.late = False

    def command(self, now_s: float, target_m: float, width_m: float) -> None:
        closing = target_m < width_m
        if not self._continues(now_s, closing, width_m):
            self._stroke = _Stroke(closing, start_m=width_m, start_s=now_s)
            self._mark_m = width_m
        self._target_m, self._commanded_s = target_m, now_s
        self.settled = False

    def _continues(self, now_s: float, closing: bool, width_m: float) -> bool:
        """A stroke is over once the fingers have stood at its goal for a while."""
        stroke = self._stroke
        if stroke is None or stroke.closing != closing:
            return False
        at_goal = abs(width_m - self._target_m) <= REACHED_M
        return not at_goal or now_s - self._commanded_s < SAME_STROKE_S

    def update(self, now_s: float, width_m: float, gave_up: bool) -> None:
        """`gave_up` is whether the driver has ended the last goal short of its target."""
        stroke = self._stroke
        if stroke is None or self.settled:
            return
        if abs(width_m - self._mark_m) > MOVED_M:
            self._mark_m, stroke.moved_s = width_m, now_s
        reached = abs(width_m - self._target_m) <= REACHED_M
        if stroke.moved_s is None:
            # An episode may begin with something already between the fingers.
            self.settled = reached or (gave_up and self._holds(width_m))
            overdue = gave_up or now_s - stroke.start_s > self._timeout_s
            problem = "has not moved from"
        else:
            self.settled = reached or now_s - stroke.moved_s >= STILL_S
            full_stroke_s = self._profile.open_width_m / self._profile.speed_m_s
            overdue = now_s - self._commanded_s > self._timeout_s + full_stroke_s
            problem = "has not settled, and is at"
        if overdue and not self.settled:
            raise ArmFault(
                f"the {self.name} {problem} {width_m * 1e3:.0f} mm, "
                f"{now_s - stroke.start_s:.1f} s after it was sent to {self._target_m * 1e3:.0f} mm"
            )
        due_m = self._profile.speed_m_s * (now_s - stroke.start_s - LATE_S)
        behind = abs(width_m - stroke.start_m) < due_m
        self.late = behind and not self.settled

    def _holds(self, width_m: float) -> bool:
        return self._target_m + REACHED_M < width_m < self._profile.open_width_m - REACHED_M

    def state(self, width_m: float) -> str:
        """What /diagnostics shows."""
        if not self.settled:
            return "moving"
        if width_m < EMPTY_M:
            return "empty"
        return "holding" if self._holds(width_m) else "open"
