"""The controller's driver and clock on the wall clock.

Ticks count the driver's progress along our goals. They pass more slowly at reduced speed or under a speed
slider, and not at all while the arm rests, so the controller sees the same time as in lockstep.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from arm_harness.control.driver import JointTrajectory, TooLate
from arm_harness.control.progress import Progress, Spline
from arm_harness.control.watchdog import MotionWatchdog
from arm_harness.core.chunk import TICK_NS, TICK_S
from arm_harness.core.geometry import Floats
from arm_harness.core.observation import JointReading
from arm_harness.settings.hardware import HardwareSettings

DELIVERY_S = 0.01
"""A goal joins only if it equals the running one for this long. Smaller risks a kink, larger a stop."""


class Actuators(Protocol):
    """A ros2_control arm's two actions. Calls return once the goal is accepted."""

    def follow(self, trajectory: JointTrajectory, desired: Callable[[int, Floats], None]) -> None:
        """`desired` hears the stamp and the desired joints of each feedback."""

    def arrived(self) -> bool:
        """Whether the last trajectory has succeeded."""

    def grip(self, width_m: float) -> None: ...

    def halt(self) -> None: ...


class Time(Protocol):
    def stamp_ns(self) -> int:
        """The clock that stamps messages."""

    def steady_s(self) -> float: ...

    def pause(self, span_s: float) -> None:
        """Let messages and watchdogs run. A fault or a stop raises."""


@dataclass(frozen=True)
class _Running:
    first_tick: int
    last_tick: int
    progress: Progress


class PacedDrive:
    def __init__(
        self,
        actuators: Actuators,
        read: Callable[[], JointReading],
        time: Time,
        joints: Sequence[str],
        limits: HardwareSettings,
    ) -> None:
        self._actuators, self._read, self._time = actuators, read, time
        self._joints, self._limits = joints, limits
        self.speed = limits.speed if limits.enabled else 1.0
        self._tick_s = TICK_S / self.speed
        self._tick = 0
        self._rate = 1.0
        self._watchdog = MotionWatchdog(joints, limits)
        self._running: _Running | None = None
        self._readings: list[JointReading] = []

    def read(self) -> JointReading:
        return self._read()

    def grip(self, width_m: float) -> None:
        self._actuators.grip(width_m)

    def halt(self) -> None:
        self._running, self._rate = None, 1.0
        self._watchdog = MotionWatchdog(self._joints, self._limits)
        self._readings.clear()
        self._actuators.halt()

    def follow(self, trajectory: JointTrajectory) -> None:
        self._read()  # raises if the joints are stale, as they are after this process has stood still
        first = trajectory.start_ns // TICK_NS
        goal = JointTrajectory(
            0,
            np.round(trajectory.times_ns / self.speed).astype(np.int64),
            trajectory.positions_rad,
            trajectory.velocities_rad_s * self.speed,
            trajectory.accelerations_rad_s2 * self.speed**2,
        )
        spline, now_ns, at_s = Spline(goal), self._time.stamp_ns(), 0.0
        if self._running:
            # Stamped in the past, the goal takes over in mid-segment. Stamped zero, the driver would start it
            # from the measured joints, and the command would step back by however much the arm lags.
            at_s = self._joining_time_s(self._running, spline, first, now_ns)
            goal = replace(goal, start_ns=now_ns - round(at_s * 1e9))
        else:
            self._watchdog.start_from_rest(self._time.steady_s())
        progress = Progress(spline, at_s, now_ns, self._rate)
        self._actuators.follow(goal, progress.hear)
        if not goal.start_ns:
            progress.started(self._time.stamp_ns())
        self._running = _Running(first, first + len(goal.times_ns) - 1, progress)

    def _joining_time_s(self, running: _Running, spline: Spline, first: int, now_ns: int) -> float:
        old = running.progress
        old_s = old.at_s(now_ns)
        new_s = old_s - (first - running.first_tick) * self._tick_s
        parted_rad = np.abs(old.spline.at(old_s + DELIVERY_S) - spline.at(new_s + DELIVERY_S)).max()
        if parted_rad > 1e-9 or not old.keeps_time(now_ns):
            raise TooLate
        return new_s

    def now(self) -> int:
        running = self._running
        if running:
            self._rate = running.progress.rate or self._rate
            arrived = self._actuators.arrived()
            tick = running.last_tick if arrived else math.floor(self._phase(running) + 1e-6)
            if tick > self._tick:
                self._readings += [self._read()] * (tick - self._tick)
                self._tick = tick
            if arrived:
                self._running = None
        return self._tick

    def _phase(self, running: _Running) -> float:
        return running.first_tick + running.progress.at_s(self._time.stamp_ns()) / self._tick_s

    def stamp_ns(self, tick: int) -> int:
        """In planned time. `follow` turns it into the driver's."""
        return tick * TICK_NS

    def run_until(self, tick: int) -> list[JointReading]:
        while self.now() < tick:
            if self._running:
                left_s = (tick - self._phase(self._running)) * self._tick_s
                self._time.pause(min(max(left_s, 0.001), TICK_S))
            else:
                self._time.pause(TICK_S)
                self._tick += 1
                self._readings.append(self._read())
        readings, self._readings = self._readings, []
        return readings

    def watch(self) -> None:
        """Call this at 20 Hz. It raises ArmFault when the running goal is not being followed."""
        self.now()
        if running := self._running:
            now_s, reading, progress = self._time.steady_s(), self._read(), running.progress
            self._watchdog.check_goal(now_s, self._phase(running) * self._tick_s, progress.unseen_s)
            commanded_rad = progress.spline.at(progress.at_s(reading.stamp_ns))
            self._watchdog.check_arm(now_s, commanded_rad, reading.joints_rad)

    @property
    def moving(self) -> bool:
        return self._running is not None
