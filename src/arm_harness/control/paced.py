"""The controller's driver and clock on the wall clock.

Ticks count the driver's progress along our goals. They pass more slowly at reduced speed or under a speed
slider, and not at all while the arm rests, so the controller sees the same time as in lockstep.
"""

import math
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from arm_harness.control.chunk import TICK_NS, TICK_S
from arm_harness.control.driver import JointTrajectory, TooLate
from arm_harness.control.driver_clock import clock_problem
from arm_harness.control.grasp import GripperWatch
from arm_harness.control.hardware import Actuators, Joints, Time
from arm_harness.control.progress import SharedProgress, Spline
from arm_harness.control.watchdog import NOT_OURS, MotionWatchdog, PauseWatchdog, Stillness, StopWatchdog
from arm_harness.errors import ArmFault
from arm_harness.observation import JointReading
from arm_harness.robot.profile import Robot
from arm_harness.settings.hardware import HardwareSettings

DELIVERY_S = 0.01
"""A goal joins only if it equals the running one for this long, or for as long as any recent one took to
be accepted. Smaller risks a kink, larger a stop."""
RECENT_GOALS = 8
PAST_TICKS = 4
"""A joining goal repeats this much of the path behind the arm, so that its stamp is surely in the past."""
SAME_RAD = 1e-7
POLL_S = 0.002
SPARE_S = 0.03
"""A join waits for the driver's feedback only while it has this long to spare. Smaller risks a late goal."""
OTHER_GOAL = "the driver has taken another client's goal"


@dataclass(frozen=True)
class _Running:
    planned: JointTrajectory
    """As the controller gave it, at full speed and in planned time."""
    progress: SharedProgress

    @property
    def first_tick(self) -> int:
        return self.planned.start_ns // TICK_NS

    @property
    def last_tick(self) -> int:
        return self.first_tick + len(self.planned.times_ns) - 1


class PacedDrive:
    def __init__(
        self, robot: Robot, actuators: Actuators, joints: Joints, time: Time, limits: HardwareSettings
    ) -> None:
        self._robot, self._actuators, self._joints, self._time = robot, actuators, joints, time
        self._clock, self._limits = joints.clock, limits
        self._controllers = [robot.columns_of(arms) for arms in robot.controllers().values()]
        self.speed = limits.speed if limits.enabled else 1.0
        self._tick_s = TICK_S / self.speed
        self._tick = 0
        self._running: _Running | None = None
        self._stop: StopWatchdog | None = None
        self._stillness = Stillness(robot.joints)
        self._pause: PauseWatchdog | None = None
        self._forget()

    def refresh(self) -> None:
        self._forget()
        joints_rad = self.read().joints_rad
        self._pause = PauseWatchdog(self._robot.joints, joints_rad, np.zeros_like(joints_rad))

    def _forget(self) -> None:
        self._rate = 1.0
        self._round_trips_s: deque[float] = deque(maxlen=RECENT_GOALS)
        self._readings: list[JointReading] = []
        self._watchdog = MotionWatchdog(self._robot.joints, self._limits)
        timeout_s = self._limits.gripper_timeout_s
        self.grippers = [
            GripperWatch(arm.gripper, timeout_s, name) for name, arm in self._robot.by_arm.items()
        ]

    def missing(self) -> str:
        return (
            self._actuators.missing()
            or self._joints.problem()
            or self._joints.skew()
            or clock_problem("the arm's state", self._clock.offset_ns / 1e9, self._limits.max_skew_s)
        )

    def unrest(self) -> str:
        if not self._joints.problem():
            self._stillness.hear(self.read())
        elif self._stop is None:
            self._actuators.forget()  # a driver that restarts does not take back the goals that it listed
        if self._actuators.has_other_goal():
            return OTHER_GOAL
        return self._stillness.mover and f"{self._stillness.mover} is moving"

    def is_still(self) -> bool:
        return not self.unrest() and self._stillness.rests

    @property
    def moving(self) -> bool:
        return self._running is not None

    def read(self) -> JointReading:
        return self._joints.read()

    def grip(self, arm: int, width_m: float) -> None:
        self.grippers[arm].command(self._time.steady_s(), width_m, self.read().widths_m[arm])
        self._actuators.grip(arm, width_m)

    def follow(self, trajectory: JointTrajectory) -> None:
        if self._running:
            self._await_feedback(self._running, trajectory)
        else:
            self._await_calm()
        self.read()  # raises if the joints are stale, as they are after this process has stood still
        self._watch_goals()  # or a goal that another client has just sent would be replaced unnoticed
        now_ns, sent_s = self._clock.now_ns(), self._time.steady_s()
        if self._running:
            # Stamped in the past, the goal takes over in mid-segment. Stamped zero, the driver would start it
            # from the measured joints, and the command would step back by however much the arm lags.
            trajectory = _with_past(trajectory, self._running.planned)
            goal = _slowed(trajectory, self.speed)
            at_s = self._joining_time_s(self._running, Spline(goal), trajectory.start_ns // TICK_NS, now_ns)
            goal = replace(goal, start_ns=now_ns - round(at_s * 1e9))
        else:
            goal, at_s = _slowed(trajectory, self.speed), 0.0
            self._watchdog.start_from_rest(sent_s)
            if len(self._controllers) > 1:
                # Stamped zero, each would start when its own goal arrived.
                now_ns += TICK_NS
                goal = replace(goal, start_ns=now_ns)
        progress = SharedProgress(goal, self._controllers, at_s, now_ns, self._rate)
        self._actuators.follow(
            goal, lambda stamp_ns, rad: progress.hear(stamp_ns or self._clock.now_ns(), rad)
        )
        self._round_trips_s.append(self._time.steady_s() - sent_s)
        if not goal.start_ns:
            progress.each[0].started(self._clock.now_ns(), exactly=self._round_trips_s[-1] <= DELIVERY_S)
        self._running, self._pause = _Running(trajectory, progress), None

    def _await_calm(self) -> None:
        """An arm that has begun to leave its command either comes to rest, or is not ours to move."""
        deadline_s = self._time.steady_s() + self._limits.stop_timeout_s
        while self._watch_pause():
            if self._time.steady_s() > deadline_s:
                raise ArmFault(f"{NOT_OURS}: it does not come to rest between our goals")
            self._time.pause(POLL_S)

    def _watch_goals(self) -> None:
        self._actuators.watch()
        if self._actuators.has_other_goal():
            raise ArmFault(f"{NOT_OURS}: {OTHER_GOAL}")

    def _watch_pause(self) -> bool:
        """Whether the arm is leaving its command."""
        if self._pause:
            self._pause.check(self.read())
        return bool(self._pause and self._pause.leaving)

    def _await_feedback(self, running: _Running, trajectory: JointTrajectory) -> None:
        """A join steps by as long as the driver's time has stood still unseen, so it waits for fresh news."""
        stale = {each: each.heard_ns for each in running.progress.each if each.heard}
        ahead = running.planned.positions_rad[trajectory.start_ns // TICK_NS - running.first_tick :]
        shared = min(len(ahead), len(trajectory.positions_rad))
        same = np.abs(ahead[:shared] - trajectory.positions_rad[:shared]).max(axis=1) <= SAME_RAD
        parting_tick = trajectory.start_ns // TICK_NS + int(np.cumprod(same).sum()) - 1
        left_s = (parting_tick - self._phase(running)) * self._tick_s - self._delivery_s() - SPARE_S
        deadline_s = self._time.steady_s() + min(left_s, TICK_S)
        while any(each.heard_ns == was for each, was in stale.items()) and self._time.steady_s() < deadline_s:
            self._time.pause(POLL_S)
        if self._running is None:
            raise TooLate

    def _delivery_s(self) -> float:
        return max([DELIVERY_S, *self._round_trips_s])

    def _joining_time_s(self, running: _Running, spline: Spline, first_tick: int, now_ns: int) -> float:
        """How far along the new goal the driver is now."""
        old = running.progress
        keeps_time = self._clock.is_steady() and all(each.keeps_time(now_ns) for each in old.each)
        if any(gripper.late for gripper in self.grippers) or not keeps_time:
            raise TooLate
        old_s = old.hindmost(now_ns).at_s(now_ns)
        new_s = old_s - (first_tick - running.first_tick) * self._tick_s
        delivery_s = self._delivery_s()
        if np.abs(old.spline.at(old_s + delivery_s) - spline.at(new_s + delivery_s)).max() > SAME_RAD:
            raise TooLate
        return new_s

    def now(self) -> int:
        running = self._running
        if running:
            self._rate = running.progress.hindmost(self._clock.now_ns()).rate or self._rate
            arrived = self._actuators.arrived()
            tick = running.last_tick if arrived else math.floor(self._phase(running) + 1e-6)
            if tick > self._tick:
                self._readings += [self.read()] * (tick - self._tick)
                self._tick = tick
            if arrived:
                reading, end_rad = self.read(), running.planned.positions_rad[-1]
                # A soft joint may settle as far from its command as it was while we moved it.
                allowed_rad = np.maximum(self._watchdog.worst_rad, np.abs(reading.joints_rad - end_rad))
                self._running, self._pause = None, PauseWatchdog(self._robot.joints, end_rad, allowed_rad)
                self._pause.check(reading)
        return self._tick

    def _phase(self, running: _Running) -> float:
        now_ns = self._clock.now_ns()
        return running.first_tick + running.progress.hindmost(now_ns).at_s(now_ns) / self._tick_s

    def stamp_ns(self, tick: int) -> int:
        """In planned time. `follow` turns it into the driver's."""
        return tick * TICK_NS

    def run_until(self, tick: int) -> list[JointReading]:
        """If the arm is at rest by then, this also waits for the fingers."""
        while self.now() < tick:
            if self._running:
                left_s = (tick - self._phase(self._running)) * self._tick_s
                self._time.pause(min(max(left_s, 0.001), TICK_S))
            else:
                self._time.pause(TICK_S)
                self._tick += 1
                self._readings.append(self.read())
        while not (self._running or all(gripper.settled for gripper in self.grippers)):
            self._time.pause(TICK_S)
        readings, self._readings = self._readings, []
        return readings

    def watch(self) -> None:
        """Call this at 20 Hz during an episode."""
        self._watch_goals()
        self.now()
        now_s = self._time.steady_s()
        for arm, gripper in enumerate(self.grippers):
            if not gripper.settled:
                gripper.update(now_s, self.read().widths_m[arm], self._actuators.grip_gave_up(arm))
        if self._running:
            self._running.progress.check_in_step()
            if self._joints.skew():
                raise ArmFault(self._joints.skew())
            reading = self.read()
            progress = self._running.progress.hindmost(reading.stamp_ns)
            commanded_s = progress.at_s(reading.stamp_ns)
            commanded_rad = self._running.progress.spline.at(commanded_s)
            if commanded_s >= progress.spline.duration_s:
                self._watchdog.check_ending(now_s, commanded_rad - reading.joints_rad, progress.unseen_s)
            self._watchdog.check_goal(now_s, self._phase(self._running) * self._tick_s, progress.unseen_s)
            self._watchdog.check_arm(now_s, commanded_rad, reading.joints_rad)
        else:
            self._watch_pause()

    def halt(self) -> None:
        self._actuators.halt()
        self._running = self._pause = None
        if self._stop is None:
            self._stop = StopWatchdog(self._robot.joints, self._limits, self._time.steady_s())
            self._stillness = self._stop.arm

    def watch_stop(self) -> bool:
        if self._stop is None:
            return True
        now_s, problem = self._time.steady_s(), self._joints.problem()
        if not problem:
            self._stop.arm.hear(self.read())
        try:
            stopped = self._stop.check(now_s, problem, self._actuators.halted())
        except ArmFault:
            self._stop = None
            self._actuators.forget()
            raise
        if stopped:
            self._stop = None
        elif self._stop.asks_again(now_s):
            self._actuators.halt()  # another client may have sent a goal since
        return stopped


def _slowed(planned: JointTrajectory, speed: float) -> JointTrajectory:
    return JointTrajectory(
        start_ns=0,
        times_ns=np.round(planned.times_ns / speed).astype(np.int64),
        positions_rad=planned.positions_rad,
        velocities_rad_s=planned.velocities_rad_s * speed,
        accelerations_rad_s2=planned.accelerations_rad_s2 * speed**2,
    )


def _with_past(new: JointTrajectory, old: JointTrajectory) -> JointTrajectory:
    """`new`, after the last few points of `old` that come before it. Both have one point a tick."""
    end = (new.start_ns - old.start_ns) // TICK_NS
    past = slice(max(end - PAST_TICKS, 0), end)
    positions_rad = np.concatenate((old.positions_rad[past], new.positions_rad))
    return JointTrajectory(
        start_ns=old.start_ns + past.start * TICK_NS,
        times_ns=np.arange(len(positions_rad), dtype=np.int64) * TICK_NS,
        positions_rad=positions_rad,
        velocities_rad_s=np.concatenate((old.velocities_rad_s[past], new.velocities_rad_s)),
        accelerations_rad_s2=np.concatenate((old.accelerations_rad_s2[past], new.accelerations_rad_s2)),
    )
