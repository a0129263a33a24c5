"""Turns a chunk into joint waypoints that passed the limit gate. Nothing here moves."""

from dataclasses import dataclass, replace

import numpy as np

from arm_harness.control.chunk import Chunk, Refusal
from arm_harness.control.grips import DEADBAND_M
from arm_harness.control.limits import LimitGate
from arm_harness.control.trajectory import braking_tail, ease
from arm_harness.geometry import Floats, Pose
from arm_harness.robot.collision import Clearance
from arm_harness.robot.kinematics import Kinematics
from arm_harness.robot.profile import Robot

CATCH_UP = 0.4
"""The share of what easing lost that is won back each tick. Larger overshoots."""


@dataclass(frozen=True, eq=False)
class Plan:
    """The chunk's waypoints and then its braking tail, with the tool pose at the chunk's end."""

    joints_rad: Floats
    end: Pose


class Planner:
    def __init__(self, robot: Robot, kinematics: Kinematics, held_reach_m: float = 0.0) -> None:
        self._kinematics = kinematics
        self._gate = LimitGate(robot, kinematics)
        self._clearance = Clearance(robot, kinematics.chain, held_reach_m)
        self._acceleration = robot.limits.joint_acceleration_rad_s2
        self._open_width_m = robot.gripper.open_width_m

    def check_form(self, chunk: Chunk) -> Refusal | None:
        return self._gate.check_form(chunk)

    def plan(self, chunk: Chunk, before_rad: Floats, start: Pose, *, shut: bool = False) -> Plan | Refusal:
        """`before_rad` holds the last two commanded waypoints, and `start` is the tool at the second.

        `shut` says that the fingers have closed on nothing.
        """
        wanted = self.check_form(chunk) or self._joints(chunk, before_rad[1], start)
        if isinstance(wanted, Refusal):
            return wanted
        joined = self._joined(chunk, wanted, before_rad, start)
        if isinstance(joined, Refusal):
            return joined
        plan = self._with_tail(joined, before_rad)
        if isinstance(plan, Refusal):
            return plan
        return (
            self._clearance.check(before_rad[1], plan.joints_rad)
            or self._check_held(chunk, before_rad[1], plan.joints_rad, shut)
            or plan
        )

    def _joints(self, chunk: Chunk, start_rad: Floats, start: Pose) -> Floats | Refusal:
        if chunk.path.joints_rad.size:
            joints = self._kinematics.unwrapped(start_rad, chunk.path.joints_rad)
            return self._gate.check_tool(start.position_m, self._kinematics.tool_positions(joints)) or joints
        refusal = self._gate.check_tool(start.position_m, chunk.positions_m)
        if refusal:
            return refusal
        solution = self._kinematics.solve(start_rad, chunk.positions_m, chunk.quats)
        return self._gate.check_solution(solution) or solution.joints_rad

    def _joined(self, chunk: Chunk, wanted: Floats, before_rad: Floats, start: Pose) -> Plan | Refusal:
        """The chunk answers for its own motion. Only the seam, which its source cannot know, is eased."""
        if self._gate.check_joints(before_rad, wanted) is None:
            end = self._kinematics.tool_pose(wanted[-1]) if chunk.path.joints_rad.size else chunk.path.end
            return Plan(wanted, end)
        gliding = np.array([2 * before_rad[1] - wanted[0], before_rad[1]])
        refusal = self._gate.check_joints(gliding, wanted)
        if refusal:
            return refusal
        eased = ease(before_rad, wanted, self._acceleration, CATCH_UP)
        if self._check_path(before_rad, start, eased):
            # Catching up can break the speed limit, and then the chunk runs with the lag instead.
            eased = ease(before_rad, wanted, self._acceleration, catch_up=0.0)
            refusal = self._check_path(before_rad, start, eased)
        return refusal or Plan(eased, self._kinematics.tool_pose(eased[-1]))

    def _with_tail(self, joined: Plan, before_rad: Floats) -> Plan | Refusal:
        last_two = np.concatenate((before_rad, joined.joints_rad))[-2:]
        tail = braking_tail(last_two, self._acceleration)
        refusal = self._check_path(last_two, joined.end, tail) if len(tail) else None
        if refusal:
            return replace(refusal, waypoint=refusal.waypoint + len(joined.joints_rad))
        return Plan(np.concatenate((joined.joints_rad, tail)), joined.end)

    def _check_path(self, before_rad: Floats, start: Pose, joints_rad: Floats) -> Refusal | None:
        refusal = self._gate.check_joints(before_rad, joints_rad)
        return refusal or self._gate.check_tool(start.position_m, self._kinematics.tool_positions(joints_rad))

    def _check_held(self, chunk: Chunk, start_rad: Floats, path_rad: Floats, shut: bool) -> Refusal | None:
        """Fingers that are not wide open may hold something, unless they are shut and stay so."""
        widths_m = chunk.widths_m.take(np.arange(len(path_rad)), mode="clip")
        holding = widths_m < self._open_width_m - DEADBAND_M
        if shut:
            holding &= np.maximum.accumulate(widths_m) > DEADBAND_M
        return self._clearance.check_held(start_rad, path_rad, holding)
