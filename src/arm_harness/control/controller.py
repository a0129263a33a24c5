"""Tracks gated chunks on a driver. It knows neither who asked nor whether the arm is real."""

import contextlib
import logging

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
    _tool: Pose
    """The commanded pose at `_end`."""

    def __init__(self, robot: Robot, driver: Driver, clock: TickClock, held_reach_m: float = 0.0) -> None:
        """`held_reach_m` is how far an object in the hand may stick out, unless the profile says."""
        self._robot = robot
        self._driver = driver
        self._clock = clock
        self._kinematics = Kinematics(robot)
        self._planner = Planner(robot, self._kinematics, held_reach_m)
        for caution in cautions(robot, self._kinematics.chain, held_reach_m):
            logging.getLogger(__name__).warning(caution)
        self._grips = GripSchedule(driver.grip)
        self._lead = Lead()
        self._moving = False
        self._answered_at = 0
        self._seen_width_m: float | None = None

    def begin(self) -> Setpoint:
        """Start an episode at tick 0, from the measured joints."""
        reading = self._driver.read()
        self._origin = self._clock.now()
        self._chunk_id = 0
        self._grips.begin(min(max(reading.width_m, 0.0), self._robot.gripper.open_width_m))
        self._rest_at_measured()
        return self._setpoint()

    @property
    def tick(self) -> int:
        return self._clock.now() - self._origin

    def state(self, reading: JointReading) -> ArmState:
        """The arm's part of an observation."""
        self._seen_width_m = None if self._moving else reading.width_m
        return ArmState(
            tool=self._kinematics.tool_pose(reading.joints_rad),
            width_m=reading.width_m,
            joints_rad=reading.joints_rad,
            joint_speeds_rad_s=reading.speeds_rad_s,
            joint_names=self._robot.joints,
        )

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
            self._grips.send_due(self._clock.now())

    def brake(self) -> Receipt:
        """Let the last chunk and its tail run out."""
        return self._receipt(self._run_out())

    def stop(self) -> None:
        """Hold where the arm is. The gripper keeps its goal, so that nothing is dropped."""
        self._grips.drop_waiting()
        self._driver.halt()
        self._rest_at_measured()

    def _start_from_rest(self, chunk: Chunk) -> Receipt:
        """Once the tail has begun it is too late to join on, and the arm rests beyond the chunk's start."""
        expected = self._setpoint()
        readings = self._run_out()
        drift = self._drift()
        if drift:
            self._seen_width_m = None
            return self._receipt(readings, refusal=drift)
        if expected.moving and self._planner.check_form(chunk) is None:
            chunk = from_rest(chunk, expected, rest=self._setpoint())
        return self._start(chunk, readings)

    def _drift(self) -> Refusal | None:
        """The driver's side answers for the joints, whose drift is a fault."""
        moved_m = 0.0 if self._seen_width_m is None else abs(self._driver.read().width_m - self._seen_width_m)
        if moved_m > DRIFT_M:
            return Refusal(0, "change of gripper width while waiting (m)", value=moved_m, bound=DRIFT_M)
        return None

    def _start(self, chunk: Chunk, readings: list[JointReading]) -> Receipt:
        shut = max(self._driver.read().width_m, self._grips.width_m) <= DEADBAND_M
        plan = self._planner.plan(chunk, self._waypoints(self._end - 1, self._end), self._tool, shut=shut)
        if isinstance(plan, Refusal):
            return self._receipt(readings, refusal=plan)
        now = self._clock.now()
        if self._moving and now >= self._end:
            raise TooLate
        path = np.concatenate((self._waypoints(now - 2, self._end), plan.joints_rad))
        self._driver.follow(spline_goal(self._clock.stamp_ns(now), path))
        self._grips.add(chunk.widths_m, first_tick=self._end + 1)
        self._path, self._first = path, now - 2
        self._end += chunk.steps
        self._tool = plan.end
        self._moving = True
        self._seen_width_m = None
        readings = readings + self._run_until(self._end - self._lead.ticks)
        self._answered_at = self._clock.now()
        return self._receipt(readings, steps=chunk.steps)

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
        for due in self._grips.ticks_before(tick):
            readings += self._clock.run_until(due)
            self._grips.send_due(due)
        return readings + self._clock.run_until(tick)

    def _rest_at(self, joints_rad: Floats, tool: Pose) -> None:
        self._path = joints_rad[None]
        self._first = self._end = self._clock.now()
        self._tool = tool
        self._moving = False

    def _rest_at_measured(self) -> None:
        joints_rad = self._driver.read().joints_rad
        self._seen_width_m = None
        self._rest_at(joints_rad, self._kinematics.tool_pose(joints_rad))

    def _waypoints(self, first: int, last: int) -> Floats:
        """The commanded waypoints at these ticks, both included."""
        return self._path.take(range(first - self._first, last + 1 - self._first), axis=0, mode="clip")

    def _setpoint(self) -> Setpoint:
        joints_rad = self._waypoints(self._end, self._end)[0]
        arm = ArmState(self._tool, self._grips.width_m, joints_rad, joint_names=self._robot.joints)
        return Setpoint(self._end - self._origin, (arm,), self._moving)

    def _receipt(
        self, readings: list[JointReading], steps: int = 0, refusal: Refusal | None = None
    ) -> Receipt:
        latest = readings[-1] if readings else self._driver.read()
        reached = self._kinematics.tool_pose(latest.joints_rad)
        now = self._clock.now()
        commanded = self._kinematics.tool_pose(spline_point(self._waypoints(now - 2, now)))
        return Receipt(
            chunk_id=self._chunk_id,
            steps=steps,
            commanded=self._setpoint(),
            measured=(ArmState(reached, latest.width_m),),
            tracking_error_m=float(np.linalg.norm(commanded.position_m - reached.position_m)),
            joints_rad=np.array([each.joints_rad for each in readings]).reshape(-1, len(latest.joints_rad)),
            refusal=refusal,
        )
