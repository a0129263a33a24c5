"""Turns a chunk into joint waypoints that passed the limit gate. Nothing here moves."""

from dataclasses import dataclass

import numpy as np

from arm_harness.control.limits import LimitGate
from arm_harness.control.trajectory import braking_tail, join
from arm_harness.core.chunk import Chunk, Refusal
from arm_harness.core.geometry import Floats, Pose
from arm_harness.robot.collision import Clearance
from arm_harness.robot.kinematics import Kinematics
from arm_harness.robot.profile import Robot


@dataclass(frozen=True, eq=False)
class Plan:
    """The chunk's waypoints and then its braking tail, with the tool pose at the chunk's end."""

    joints_rad: Floats
    end: Pose


class Planner:
    def __init__(self, robot: Robot, kinematics: Kinematics) -> None:
        self._kinematics = kinematics
        self._gate = LimitGate(robot, kinematics)
        self._clearance = Clearance(robot, kinematics.chain)
        self._acceleration = robot.limits.joint_acceleration_rad_s2

    def plan(self, chunk: Chunk, before_rad: Floats, start: Pose) -> Plan | Refusal:
        """`before_rad` holds the last two commanded waypoints, and `start` is the tool at the second."""
        wanted = self._gate.check_form(chunk) or self._joints(chunk, before_rad[1], start)
        if isinstance(wanted, Refusal):
            return wanted
        if self._gate.check_joints(before_rad, wanted) is None:
            end = self._kinematics.tool_pose(wanted[-1]) if chunk.joints_rad.size else chunk.end
            return self._with_tail(before_rad, wanted, end)
        # The chunk answers for its own motion. Only the seam, which its source cannot know, is eased.
        gliding = np.array([2 * before_rad[1] - wanted[0], before_rad[1]])
        return self._gate.check_joints(gliding, wanted) or self._eased(before_rad, wanted, start)

    def _joints(self, chunk: Chunk, start_rad: Floats, start: Pose) -> Floats | Refusal:
        if chunk.joints_rad.size:
            joints = self._kinematics.unwrapped(start_rad, chunk.joints_rad)
            return self._gate.check_tool(start.position_m, self._kinematics.tool_positions(joints)) or joints
        if refusal := self._gate.check_tool(start.position_m, chunk.positions_m):
            return refusal
        solution = self._kinematics.solve(start_rad, chunk.positions_m, chunk.quats)
        return self._gate.check_solution(solution) or solution.joints_rad

    def _eased(self, before_rad: Floats, wanted: Floats, start: Pose) -> Plan | Refusal:
        # Catching up can break the speed limit, and then the chunk runs with the lag instead.
        for catch_up in (0.4, 0.0):
            joints = join(before_rad, wanted, self._acceleration, catch_up)
            positions_m = self._kinematics.tool_positions(joints)
            refusal = self._gate.check_joints(before_rad, joints) or self._gate.check_tool(
                start.position_m, positions_m
            )
            if refusal is None:
                return self._with_tail(before_rad, joints, self._kinematics.tool_pose(joints[-1]))
        assert refusal is not None
        return refusal

    def _with_tail(self, before_rad: Floats, joints: Floats, end: Pose) -> Plan | Refusal:
        last_two = np.concatenate((before_rad, joints))[-2:]
        tail = braking_tail(last_two, self._acceleration)
        if len(tail):
            refusal = self._gate.check_joints(last_two, tail) or self._gate.check_tool(
                end.position_m, self._kinematics.tool_positions(tail)
            )
            if refusal:
                return Refusal(refusal.waypoint + len(joints), refusal.quantity, refusal.value, refusal.bound)
        path = np.concatenate((joints, tail))
        return self._clearance.check(before_rad[1], path) or Plan(path, end)
