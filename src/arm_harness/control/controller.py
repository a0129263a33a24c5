"""Tracks gated chunks on a driver. It knows neither who asked nor whether the arm is real."""

import contextlib
from collections import deque

import numpy as np

from arm_harness.control.driver import Driver, TickClock, TooLate
from arm_harness.control.planner import Planner
from arm_harness.control.trajectory import spline_goal
from arm_harness.core.chunk import LEAD_TICKS, Chunk, Receipt, Refusal, Setpoint
from arm_harness.core.geometry import Floats, Pose
from arm_harness.core.observation import ArmState, JointReading
from arm_harness.robot.kinematics import Kinematics
from arm_harness.robot.profile import Robot

GRIP_DEADBAND_M = 0.002
"""A smaller change of width sends no goal: real grippers restart their motion at each one."""
SETTLE_TICKS = 3
"""After the last waypoint the spline needs two ticks to stop, and the servos one more."""
DRIFT_RAD = 0.01
DRIFT_M = 0.004
"""An arm or a grip that moved more than this during a wait is no longer the one that was judged."""


class Controller:
    _end: int
    """The tick of the last commanded waypoint, before its braking tail."""
    _tool: Pose

    def __init__(self, robot: Robot, driver: Driver, clock: TickClock) -> None:
        self._driver = driver
        self._clock = clock
        self._kinematics = Kinematics(robot)
        self._planner = Planner(robot, self._kinematics)
        self._open_width_m = robot.gripper.open_width_m
        self._moving = False
        self._joint_names = robot.joints
        self._seen_width_m: float | None = None
        self._grips: deque[tuple[int, float]] = deque()

    def begin(self) -> Setpoint:
        """Start an episode at tick 0, from the measured joints."""
        reading = self._driver.read()
        self._origin = self._clock.now()
        self._width_m = min(max(reading.width_m, 0.0), self._open_width_m)
        self._chunk_id = 0
        self._grips.clear()
        self._rest_at_measured()
        return self._setpoint()

    @property
    def tick(self) -> int:
        return self._clock.now() - self._origin

    def state(self, reading: JointReading) -> ArmState:
        """The arm's part of an observation."""
        self._seen_width_m = None if self._moving else reading.width_m
        tool = self._kinematics.tool_pose(reading.joints_rad)
        return ArmState(tool, reading.width_m, reading.joints_rad, reading.speeds_rad_s)

    def execute(self, chunk: Chunk) -> Receipt:
        """Gate and start the chunk, and return LEAD_TICKS before it ends."""
        self._chunk_id = chunk.id
        if self._moving and self._clock.now() < self._end:
            with contextlib.suppress(TooLate):
                return self._start(chunk, [])
        # Once the tail has begun it is too late to join on, so the chunk starts from rest.
        readings = self._run_out()
        if drift := self._drift():
            self._rest_at_measured()
            return self._receipt(0, readings, drift)
        return self._start(chunk, readings)

    def _drift(self) -> Refusal | None:
        """An arm at rest may settle towards its command. Any other change voids what was approved."""
        reading, seen_width_m = self._driver.read(), self._seen_width_m
        bounds = np.sort([self._path[-1], self._rested_rad], axis=0)
        moved = np.abs(reading.joints_rad - np.clip(reading.joints_rad, *bounds))
        if moved.max() > DRIFT_RAD:
            name = self._joint_names[int(moved.argmax())]
            return Refusal(0, f"drift of {name} while waiting (rad)", float(moved.max()), DRIFT_RAD)
        if seen_width_m is not None and (moved_m := abs(reading.width_m - seen_width_m)) > DRIFT_M:
            return Refusal(0, "change of gripper width while waiting (m)", moved_m, DRIFT_M)
        return None

    def _start(self, chunk: Chunk, readings: list[JointReading]) -> Receipt:
        plan = self._planner.plan(chunk, self._waypoints(self._end - 1, self._end), self._tool)
        if isinstance(plan, Refusal):
            return self._receipt(0, readings, plan)
        now = self._clock.now()
        if self._moving and now >= self._end:
            raise TooLate
        path = np.concatenate((self._waypoints(now - 2, self._end), plan.joints_rad))
        self._driver.follow(spline_goal(self._clock.stamp_ns(now), path))
        for tick, width_m in enumerate(chunk.widths_m.tolist(), start=self._end + 1):
            if abs(width_m - self._width_m) > GRIP_DEADBAND_M:
                self._grips.append((tick, width_m))
                self._width_m = width_m
        self._path, self._first, self._seen_width_m = path, now - 2, None
        self._end, self._tool, self._moving = self._end + chunk.steps, plan.end, True
        return self._receipt(chunk.steps, readings + self._run_until(self._end - LEAD_TICKS))

    def brake(self) -> Receipt:
        """Let the last chunk and its tail run out."""
        return self._receipt(0, self._run_out())

    def stop(self) -> None:
        """Hold where the arm is. The gripper keeps its goal, so that nothing is dropped."""
        self._grips.clear()
        self._driver.halt()
        self._rest_at_measured()

    def _run_out(self) -> list[JointReading]:
        if not self._moving:
            return []
        last = self._first + len(self._path) - 1
        readings = self._run_until(last + SETTLE_TICKS)
        has_tail = last > self._end
        self._rest_at(self._path[-1], self._kinematics.tool_pose(self._path[-1]) if has_tail else self._tool)
        return readings

    def _run_until(self, tick: int) -> list[JointReading]:
        readings: list[JointReading] = []
        while self._grips and self._grips[0][0] < tick:
            due, width_m = self._grips.popleft()
            readings += self._clock.run_until(due)
            self._driver.grip(width_m)
        return readings + self._clock.run_until(tick)

    def _rest_at(self, joints_rad: Floats, tool: Pose) -> None:
        self._path, self._tool, self._moving = joints_rad[None], tool, False
        self._first = self._end = self._clock.now()
        self._rested_rad = self._driver.read().joints_rad

    def _rest_at_measured(self) -> None:
        joints_rad, self._seen_width_m = self._driver.read().joints_rad, None
        self._rest_at(joints_rad, self._kinematics.tool_pose(joints_rad))

    def _waypoints(self, first: int, last: int) -> Floats:
        """The commanded waypoints at these ticks, both included."""
        return self._path.take(range(first - self._first, last + 1 - self._first), axis=0, mode="clip")

    def _setpoint(self) -> Setpoint:
        joints_rad = self._waypoints(self._end, self._end)[0]
        return Setpoint(self._end - self._origin, self._tool, self._width_m, joints_rad, self._moving)

    def _receipt(self, steps: int, readings: list[JointReading], refusal: Refusal | None = None) -> Receipt:
        latest = readings[-1] if readings else self._driver.read()
        reached = self._kinematics.tool_pose(latest.joints_rad)
        now = self._clock.now()
        commanded_rad = np.array([1, 4, 1]) @ self._waypoints(now - 2, now) / 6
        error_m = np.linalg.norm(self._kinematics.tool_positions(commanded_rad[None])[0] - reached.position_m)
        joints = np.array([each.joints_rad for each in readings]).reshape(-1, len(latest.joints_rad))
        return Receipt(
            self._chunk_id, steps, self._setpoint(), reached, latest.width_m, float(error_m), joints, refusal
        )
