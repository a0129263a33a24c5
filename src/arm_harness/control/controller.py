"""Tracks gated chunks on a driver. It knows neither who asked nor whether the arms are real.

All arms share one path of joint waypoints, and so one clock, one braking tail and one stop.
"""

import contextlib
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from arm_harness.control.chunk import Chunk, Receipt, Refusal, Setpoint
from arm_harness.control.driver import Driver, TickClock, TooLate
from arm_harness.control.grips import DEADBAND_M, GripSchedule
from arm_harness.control.joining import Lead, from_rest
from arm_harness.control.planner import Planner
from arm_harness.control.trajectory import spline_goal, spline_point
from arm_harness.geometry import Floats, Pose
from arm_harness.observation import ArmState, JointReading
from arm_harness.robot.cautions import cautions
from arm_harness.robot.kinematics import Kinematics
from arm_harness.robot.profile import Robot

SETTLE_TICKS = 3
"""After the last waypoint the spline needs two ticks to stop, and the servos one more."""
DRIFT_M = 0.004
"""A grip that changed by more than this during a wait is no longer the one that was judged."""


class Controller:
    _path: Floats
    """The commanded waypoints from tick `_first` on, with the braking tail."""
    _first: int
    _end: int
    """The tick of the last commanded waypoint, before its braking tail."""
    _tools: tuple[Pose, ...]
    """The commanded poses at `_end`."""

    def __init__(self, robot: Robot, driver: Driver, clock: TickClock, held_reach_m: float = 0.0) -> None:
        """`held_reach_m` is how far an object in the hand may stick out, unless the profile says."""
        self._arms, self._columns = robot.by_arm, robot.columns()
        self._driver = driver
        self._clock = clock
        self._kinematics = [Kinematics(arm) for arm in self._arms.values()]
        self._planner = Planner(robot, held_reach_m)
        for caution in cautions(robot, held_reach_m):
            logging.getLogger(__name__).warning(caution)
        self._grips = [GripSchedule(partial(driver.grip, number)) for number in range(len(self._arms))]
        self._lead = Lead()
        self._moving = False
        self._answered_at = 0
        self._seen_widths_m: tuple[float, ...] = ()

    def begin(self) -> Setpoint:
        """Start an episode at tick 0, from the measured joints."""
        reading = self._driver.read()
        self._origin = self._clock.now()
        self._chunk_id = 0
        for grips, arm, width_m in zip(self._grips, self._arms.values(), reading.widths_m, strict=True):
            grips.begin(min(max(width_m, 0.0), arm.gripper.open_width_m))
        self._rest_at_measured()
        return self._setpoint()

    @property
    def tick(self) -> int:
        return self._clock.now() - self._origin

    def state(self, reading: JointReading) -> tuple[ArmState, ...]:
        """The arms' part of an observation."""
        self._seen_widths_m = () if self._moving else reading.widths_m
        arms = self._states(self._tools_at(reading.joints_rad), reading.widths_m, reading.joints_rad)
        speeds = (reading.speeds_rad_s[own] for own in self._columns)
        return tuple(replace(arm, joint_speeds_rad_s=own) for arm, own in zip(arms, speeds, strict=True))

    def execute(self, chunk: Chunk) -> Receipt:
        """Gate and start the chunk, and return early enough for the next one to join it."""
        self._chunk_id = chunk.id
        if self._moving:
            self._lead.waited(self._clock.now() - self._answered_at)
        if self._moving and self._clock.now() < self._end:
            with contextlib.suppress(TooLate):
                return self._start(chunk, readings=[])
        return self._start_from_rest(chunk)

    def send_due_grips(self) -> None:
        """On the wall clock, call this every tick: a chunk's last grips fall due after its receipt."""
        if self._moving:
            self._send_grips(self._clock.now())

    def brake(self) -> Receipt:
        """Let the last chunk and its tail run out."""
        return self._receipt(self._run_out())

    def stop(self) -> None:
        """Hold where the arms are. The grippers keep their goals, so that nothing is dropped."""
        for grips in self._grips:
            grips.drop_waiting()
        self._driver.halt()
        self._rest_at_measured()

    def _start_from_rest(self, chunk: Chunk) -> Receipt:
        """Once the tail has begun it is too late to join on, and the arm rests beyond the chunk's start."""
        expected = self._setpoint()
        readings = self._run_out()
        drift = self._drift()
        if drift:
            self._seen_widths_m = ()
            return self._receipt(readings, refusal=drift)
        if expected.moving and self._planner.check_form(chunk) is None:
            chunk = from_rest(chunk, expected, rest=self._setpoint())
        return self._start(chunk, readings)

    def _drift(self) -> Refusal | None:
        """The driver's side answers for the joints, whose drift is a fault."""
        widths_m = self._driver.read().widths_m if self._seen_widths_m else ()
        moved_m = max((abs(a - b) for a, b in zip(widths_m, self._seen_widths_m, strict=True)), default=0.0)
        if moved_m > DRIFT_M:
            return Refusal(0, "change of gripper width while waiting (m)", value=moved_m, bound=DRIFT_M)
        return None

    def _start(self, chunk: Chunk, readings: list[JointReading]) -> Receipt:
        widths_m = np.maximum(self._driver.read().widths_m, [grips.width_m for grips in self._grips])
        shut = np.flatnonzero(widths_m <= DEADBAND_M).tolist()
        plan = self._planner.plan(chunk, self._waypoints(self._end - 1, self._end), self._tools, shut)
        if isinstance(plan, Refusal):
            return self._receipt(readings, refusal=plan)
        now = self._clock.now()
        if self._moving and now >= self._end:
            raise TooLate
        path = np.concatenate((self._waypoints(now - 2, self._end), plan.joints_rad))
        self._driver.follow(spline_goal(self._clock.stamp_ns(now), path))
        for grips, own in zip(self._grips, chunk.paths, strict=True):
            grips.add(own.widths_m, first_tick=self._end + 1)
        self._path, self._first = path, now - 2
        self._end += chunk.steps
        self._tools = plan.ends
        self._moving = True
        self._seen_widths_m = ()
        readings = readings + self._run_until(self._end - self._lead.ticks)
        self._answered_at = self._clock.now()
        return self._receipt(readings, steps=chunk.steps)

    def _run_out(self) -> list[JointReading]:
        if not self._moving:
            return []
        last = self._first + len(self._path) - 1
        readings = self._run_until(last + SETTLE_TICKS)
        has_tail = last > self._end
        self._rest_at(self._path[-1], self._tools_at(self._path[-1]) if has_tail else self._tools)
        return readings

    def _run_until(self, tick: int) -> list[JointReading]:
        readings: list[JointReading] = []
        for due in sorted({due for grips in self._grips for due in grips.ticks_before(tick)}):
            readings += self._clock.run_until(due)
            self._send_grips(due)
        return readings + self._clock.run_until(tick)

    def _send_grips(self, tick: int) -> None:
        for grips in self._grips:
            grips.send_due(tick)

    def _rest_at(self, joints_rad: Floats, tools: tuple[Pose, ...]) -> None:
        self._path = joints_rad[None]
        self._first = self._end = self._clock.now()
        self._tools = tools
        self._moving = False

    def _rest_at_measured(self) -> None:
        joints_rad = self._driver.read().joints_rad
        self._seen_widths_m = ()
        self._rest_at(joints_rad, self._tools_at(joints_rad))

    def _waypoints(self, first: int, last: int) -> Floats:
        """The commanded waypoints at these ticks, both included."""
        return self._path.take(range(first - self._first, last + 1 - self._first), axis=0, mode="clip")

    def _tools_at(self, joints_rad: Floats) -> tuple[Pose, ...]:
        return tuple(
            arm.tool_pose(joints_rad[own]) for arm, own in zip(self._kinematics, self._columns, strict=True)
        )

    def _states(
        self, tools: Sequence[Pose], widths_m: Sequence[float], joints_rad: Floats
    ) -> tuple[ArmState, ...]:
        each = zip(self._arms.items(), tools, widths_m, self._columns, strict=True)
        return tuple(
            ArmState(tool, width_m, joints_rad[own], name=name, joint_names=arm.joints)
            for (name, arm), tool, width_m, own in each
        )

    def _setpoint(self) -> Setpoint:
        joints_rad = self._waypoints(self._end, self._end)[0]
        arms = self._states(self._tools, [grips.width_m for grips in self._grips], joints_rad)
        return Setpoint(self._end - self._origin, arms, self._moving)

    def _receipt(
        self, readings: list[JointReading], steps: int = 0, refusal: Refusal | None = None
    ) -> Receipt:
        latest = readings[-1] if readings else self._driver.read()
        reached = self._tools_at(latest.joints_rad)
        now = self._clock.now()
        commanded = self._tools_at(spline_point(self._waypoints(now - 2, now)))
        errors_m = (a.position_m - b.position_m for a, b in zip(commanded, reached, strict=True))
        measured = zip(reached, latest.widths_m, self._arms, strict=True)
        return Receipt(
            chunk_id=self._chunk_id,
            steps=steps,
            commanded=self._setpoint(),
            measured=tuple(ArmState(tool, width_m, name=name) for tool, width_m, name in measured),
            tracking_error_m=max(float(np.linalg.norm(error_m)) for error_m in errors_m),
            joints_rad=np.array([each.joints_rad for each in readings]).reshape(-1, len(latest.joints_rad)),
            refusal=refusal,
        )
