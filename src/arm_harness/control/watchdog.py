"""Judges a running goal by tracking error and by progress, a pause by drift, and a stop by rest."""

from collections.abc import Sequence

import numpy as np

from arm_harness.errors import ArmFault
from arm_harness.geometry import Floats
from arm_harness.observation import JointReading
from arm_harness.settings.hardware import HardwareSettings

GOAL_STEP_S = 0.01
MEASURED_STEP_RAD = 0.002
"""Less than this may be sensor noise."""
COMMANDED_STEP_RAD = 0.03
"""An arm that has not moved after this much command is stuck. Smaller mistakes lag or backlash for that."""
REST_NS = 200_000_000
"""An arm rests once no joint has moved a measured step for this long, which is under 0.01 rad/s."""
DRIFT_RAD = 0.01
"""An arm with no goal of ours that strays this far is being moved by something else."""
ASK_AGAIN_S = 0.1
NOT_OURS = "the arm is being moved without us"


class MotionWatchdog:
    """Make a new one for each episode. Times are on the steady clock."""

    def __init__(self, joints: Sequence[str], limits: HardwareSettings) -> None:
        self._joints, self._limits = joints, limits
        self._goal_mark_s = self._goal_moved_at_s = -np.inf
        self._arm_mark: tuple[Floats, Floats] | None = None
        """The command and the joints when the arm last moved."""
        self._due_to_move_s = 0.0
        self.worst_rad: Floats = np.zeros(len(joints))
        """Each joint's largest tracking error since the arm last set off."""

    def start_from_rest(self, now_s: float) -> None:
        """The arm's record goes on, or one that is stuck would pass as long as its goals were short."""
        self._goal_moved_at_s = now_s
        self.worst_rad = np.zeros(len(self._joints))

    def check_goal(self, now_s: float, along_s: float, grace_s: float) -> None:
        """`along_s` is the driver's progress, counted across joined goals."""
        if along_s >= self._goal_mark_s + GOAL_STEP_S:
            self._goal_mark_s, self._goal_moved_at_s = along_s, now_s
        elif self._has_stalled(now_s, grace_s):
            raise ArmFault(f"the trajectory has made no progress for {now_s - self._goal_moved_at_s:.1f} s")

    def check_ending(self, now_s: float, errors_rad: Floats, grace_s: float) -> None:
        """For a goal whose path is complete. Given a goal tolerance but no time, a driver waits forever."""
        if self._has_stalled(now_s, grace_s):
            worst = int(np.abs(errors_rad).argmax())
            raise ArmFault(
                f"the path is complete but the driver has not ended the goal: {self._joints[worst]} stands "
                f"{abs(errors_rad[worst]):.3f} rad from its end, so check the controller's goal tolerance"
            )

    def _has_stalled(self, now_s: float, grace_s: float) -> bool:
        return bool(now_s - self._goal_moved_at_s > self._limits.stall_s + grace_s)

    def check_arm(self, now_s: float, commanded_rad: Floats, measured_rad: Floats) -> None:
        errors = np.abs(commanded_rad - measured_rad)
        self.worst_rad = np.maximum(self.worst_rad, errors)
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
        stood_s = now_s - self._due_to_move_s
        if asked_rad > COMMANDED_STEP_RAD and stood_s > self._limits.stall_s:
            raise ArmFault(f"the arm has not moved for {stood_s:.1f} s, though its command has")


class Stillness:
    """Whether the measured joints move. Until it has heard enough, the arm neither rests nor has a mover."""

    def __init__(self, joints: Sequence[str]) -> None:
        self._joints = joints
        self.mark: JointReading | None = None
        """Where the arm was when it last moved."""
        self.rests = False
        self.mover = ""
        """The joint that moved most, until the arm rests."""

    def hear(self, reading: JointReading) -> None:
        if self.mark is None or reading.stamp_ns < self.mark.stamp_ns:  # a clock set back is no time at rest
            self.mark = reading
        moved_rad = np.abs(reading.joints_rad - self.mark.joints_rad)
        if moved_rad.max() > MEASURED_STEP_RAD:
            self.mark, self.mover = reading, self._joints[int(moved_rad.argmax())]
        self.rests = reading.stamp_ns - self.mark.stamp_ns >= REST_NS
        if self.rests:
            self.mover = ""


class PauseWatchdog:
    """Watches the arm between two goals of an episode. It may close in on its command, and not leave it.

    `allowed_rad` is how far from its command each joint may settle.
    """

    def __init__(self, joints: Sequence[str], commanded_rad: Floats, allowed_rad: Floats) -> None:
        self._joints, self._commanded_rad, self._allowed_rad = joints, commanded_rad, allowed_rad
        self._stillness = Stillness(joints)
        self.leaving = False
        """The arm has lately moved away from its command, though not yet far enough to tell why."""

    def check(self, reading: JointReading) -> None:
        before, gap_rad = self._stillness.mark, np.abs(reading.joints_rad - self._commanded_rad)
        strayed_rad = gap_rad - self._allowed_rad
        if strayed_rad.max() > DRIFT_RAD:
            joint = self._joints[int(strayed_rad.argmax())]
            raise ArmFault(f"{NOT_OURS}: {joint} has strayed {strayed_rad.max():.3f} rad between our goals")
        self._stillness.hear(reading)
        if self._stillness.rests:
            self.leaving, self._allowed_rad = False, np.minimum(self._allowed_rad, gap_rad)
        elif before and self._stillness.mark is reading:
            grown_rad = gap_rad - np.abs(before.joints_rad - self._commanded_rad)
            self.leaving |= bool(grown_rad.max() > MEASURED_STEP_RAD / 2)


class StopWatchdog:
    """Watches one stop. The driver's word alone is not enough, nor is an arm that has only paused."""

    def __init__(self, joints: Sequence[str], limits: HardwareSettings, now_s: float) -> None:
        self._timeout_s = limits.stop_timeout_s
        self._began_s = self._asked_s = now_s
        self.arm = Stillness(joints)

    def check(self, now_s: float, joints_problem: str, cancelled: bool) -> bool:
        """Whether the arm has stopped. Raises ArmFault once it should have."""
        if self.arm.rests and cancelled and not joints_problem:
            return True
        if now_s - self._began_s < self._timeout_s:
            return False
        if joints_problem:
            what = f"THE STOP IS NOT CONFIRMED: {joints_problem}"
        elif self.arm.mover:
            what = f"THE ARM DID NOT STOP: {self.arm.mover} still moves after {self._timeout_s:g} s"
        elif not self.arm.rests:
            what = "THE STOP IS NOT CONFIRMED: no new joint states have come"
        else:
            what = "THE STOP IS NOT CONFIRMED: the driver has not cancelled its goal"
        raise ArmFault(f"{what}. Use the arm's emergency stop")

    def asks_again(self, now_s: float) -> bool:
        """Whether to repeat the cancellation now."""
        if now_s - self._asked_s < ASK_AGAIN_S:
            return False
        self._asked_s = now_s
        return True
