"""How far a driver has come along a goal, which is not the time since it was sent.

A speed slider stretches a goal and a protective stop can pause it. The driver's feedback gives its desired
joints, and where those lie on the goal is the progress, however far the real arm lags behind them.
"""

from collections.abc import Sequence

import numpy as np

from arm_harness.control.chunk import TICK_NS
from arm_harness.control.driver import JointTrajectory
from arm_harness.errors import ArmFault
from arm_harness.geometry import Floats

HORIZON_S = 0.3
"""How long progress is assumed after the last feedback. Drivers send it at 20 Hz."""
SEARCH_MARGIN_S = 0.06
SEARCH_ROUNDS = 5
"""Each is 16 times finer. A join steps by the arm's speed times what is left, which is under 0.1 us."""
AHEAD_S = 1e-4
"""Feedback this far ahead of the driver's own clock is believed only if the next is too. The stock controller
fills in its feedback while it is being sent, so now and then a stamp comes with the next cycle's joints."""
STILL_RAD_S = 1e-3
"""Where the goal is slower than this, the desired joints do not tell the time."""
FULL_RATE = 0.95
"""Higher mistakes one 2 ms cycle of jitter in a driver's feedback for a speed slider."""
SLOWEST_RATE = 0.2
"""The rate that the driver is allowed where the goal stands still, and its progress cannot be seen."""
OUT_OF_STEP_S = 0.05
"""The limit gate keeps arms apart tick by tick, which holds only while they are at the same tick."""


class Spline:
    """A goal from `spline_goal`, whose jerk is constant between its points."""

    def __init__(self, goal: JointTrajectory) -> None:
        self._goal = goal
        self._times_s = goal.times_ns / 1e9
        self._jerks = np.diff(goal.accelerations_rad_s2, axis=0) / np.diff(self._times_s)[:, None]
        self.duration_s = float(self._times_s[-1])

    def sample(self, times_s: Floats) -> tuple[Floats, Floats]:
        """Positions and velocities, each (times, joints)."""
        times_s = np.clip(times_s, 0.0, self.duration_s)
        i = np.minimum(np.searchsorted(self._times_s, times_s, side="right"), len(self._jerks)) - 1
        t, goal, jerk = (times_s - self._times_s[i])[:, None], self._goal, self._jerks[i]
        speed, acceleration = goal.velocities_rad_s[i], goal.accelerations_rad_s2[i]
        positions = goal.positions_rad[i] + t * (speed + t * (acceleration / 2 + t * jerk / 6))
        return positions, speed + t * (acceleration + t * jerk / 2)

    def at(self, time_s: float) -> Floats:
        position: Floats = self.sample(np.array([time_s]))[0][0]
        return position

    def locate(
        self, joints_rad: Floats, low_s: float, high_s: float, expected_s: float
    ) -> tuple[float, bool]:
        """The time in the span nearest to these joints, and whether they tell it or it is only expected."""
        for _ in range(SEARCH_ROUNDS):
            times_s = np.append(np.linspace(low_s, high_s, 33), min(max(expected_s, low_s), high_s))
            positions, speeds = self.sample(times_s)
            # Whole turns are no distance: a driver may wrap a continuous joint.
            gaps = np.abs((positions - joints_rad + np.pi) % (2 * np.pi) - np.pi).sum(axis=1)
            best = int(np.argmin(gaps + 1e-6 * np.abs(times_s - expected_s)))
            step_s = (high_s - low_s) / 32
            low_s, high_s = max(low_s, times_s[best] - step_s), min(high_s, times_s[best] + step_s)
        return float(times_s[best]), bool(np.abs(speeds[best]).max() > STILL_RAD_S)


class Progress:
    """Seconds along one controller's goal. `rate` is how many of them the driver covers in a second."""

    def __init__(self, spline: Spline, at_s: float, stamp_ns: int, rate: float) -> None:
        self.spline, self.rate = spline, rate
        self.heard = False
        self.unseen_s = 0.0
        """How much longer a slow driver might need for the stretch in which progress could not be seen."""
        self._at_s, self._stamp_ns, self._seen = at_s, stamp_ns, False
        self._start_is_known, self._doubted = True, False

    def started(self, stamp_ns: int, exactly: bool) -> None:
        """A goal stamped zero starts when the driver accepts it, which a slow answer leaves in doubt."""
        if not self.heard:
            self._stamp_ns, self._start_is_known = stamp_ns, exactly

    def hear(self, stamp_ns: int, desired_rad: Floats) -> None:
        elapsed_s = (stamp_ns - self._stamp_ns) / 1e9
        if self.heard and elapsed_s <= 0:
            # Repeated, or the driver's clock was set back. The next feedback is measured from this one.
            self._stamp_ns = stamp_ns
            return
        low_s = self._at_s if self._seen else 0.0
        high_s = min(self._at_s + max(elapsed_s, 0.0) + SEARCH_MARGIN_S, self.spline.duration_s)
        expected_s = self._at_s + self.rate * elapsed_s
        at_s, seen = self.spline.locate(desired_rad, min(low_s, high_s), high_s, expected_s)
        furthest_s = self._at_s + elapsed_s
        self._doubted = seen and self._seen and at_s > furthest_s + AHEAD_S and not self._doubted
        if self._doubted:
            at_s = furthest_s
        if seen and self._seen:
            self.rate = min((at_s - self._at_s) / elapsed_s, 1.0)
            self.rate = 1.0 if self.rate >= FULL_RATE else self.rate
        self.unseen_s = 0.0 if seen else self.unseen_s + max(at_s - self._at_s, 0.0) * (1 / SLOWEST_RATE - 1)
        self._at_s, self._stamp_ns, self._seen, self.heard = at_s, stamp_ns, seen, True

    def at_s(self, stamp_ns: int) -> float:
        """A driver that sends no feedback is taken to keep time."""
        elapsed_s = (stamp_ns - self._stamp_ns) / 1e9
        assumed_s = min(elapsed_s, HORIZON_S) if self.heard else elapsed_s
        return min(max(self._at_s + self.rate * assumed_s, 0.0), self.spline.duration_s)

    @property
    def seen(self) -> bool:
        """Whether the latest feedback told the time, which it does not where the goal stands still."""
        return self._seen

    @property
    def heard_ns(self) -> int:
        """The stamp of the latest feedback."""
        return self._stamp_ns

    def keeps_time(self, stamp_ns: int) -> bool:
        """Whether a time stamp means the same point of the goal to the driver as to us."""
        is_known = stamp_ns - self._stamp_ns < HORIZON_S * 1e9 if self.heard else self._start_is_known
        return self.rate == 1.0 and is_known


class SharedProgress:
    """Along a goal of which each controller has some joints. The one that is furthest behind counts."""

    def __init__(
        self, goal: JointTrajectory, controllers: Sequence[list[int]], at_s: float, stamp_ns: int, rate: float
    ) -> None:
        self.spline, self._start_ns = Spline(goal), goal.start_ns
        self._controllers = controllers
        self.each = [Progress(Spline(goal.of_joints(own)), at_s, stamp_ns, rate) for own in controllers]

    def hear(self, stamp_ns: int, desired_rad: Floats) -> None:
        for progress, own in zip(self.each, self._controllers, strict=True):
            if np.isfinite(desired_rad[own]).all() and not 0 < self._start_ns - stamp_ns <= TICK_NS:
                progress.hear(stamp_ns, desired_rad[own])

    def hindmost(self, stamp_ns: int) -> Progress:
        """Of those whose arms move, if any does. The progress of the others is only assumed."""
        seen = [progress for progress in self.each if progress.seen]
        return min(seen or self.each, key=lambda progress: progress.at_s(stamp_ns))

    def check_in_step(self) -> None:
        """At the time of the oldest feedback, so that a message that is merely late counts for nothing."""
        seen = [progress for progress in self.each if progress.seen]
        times_s = [progress.at_s(min(each.heard_ns for each in seen)) for progress in seen]
        apart_s = max(times_s, default=0.0) - min(times_s, default=0.0)
        if apart_s > OUT_OF_STEP_S:
            raise ArmFault(f"the arms are {apart_s:.2f} s out of step: is one of them slowed down or paused?")
