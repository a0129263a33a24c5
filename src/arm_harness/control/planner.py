"""Turns a chunk into joint waypoints that passed the limit gate. Nothing here moves."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from arm_harness.control.chunk import Chunk, Refusal, ToolPath
from arm_harness.control.grips import DEADBAND_M
from arm_harness.control.limits import LimitGate
from arm_harness.control.trajectory import braking_tail, ease
from arm_harness.geometry import Floats, Pose
from arm_harness.robot.chain import Chain
from arm_harness.robot.collision import Clearance
from arm_harness.robot.kinematics import Kinematics
from arm_harness.robot.profile import Robot

CATCH_UP = 0.4
"""The share of what easing lost that is won back each tick. Larger overshoots."""


@dataclass(frozen=True, eq=False)
class JointPlan:
    """The chunk's waypoints and then its braking tail, with each tool's pose at the chunk's end."""

    joints_rad: Floats
    ends: tuple[Pose, ...]


class Planner:
    """Each arm must keep its own limits, and then all must keep clear, tick by tick, of each other too."""

    def __init__(self, robot: Robot, held_reach_m: float = 0.0) -> None:
        self._arms = {name: _ArmPlanner(arm) for name, arm in robot.by_arm.items()}
        self._columns = robot.columns()
        self._clearance = Clearance(robot, Chain(robot), held_reach_m)

    def check_form(self, chunk: Chunk) -> Refusal | None:
        if [path.name for path in chunk.paths] != list(self._arms):
            wanted = f"number of paths, for the arms {list(self._arms)} in that order,"
            return Refusal(0, wanted, value=len(chunk.paths), bound=len(self._arms))
        for path, arm in zip(chunk.paths, self._arms.values(), strict=True):
            refusal = arm.gate.check_form(path, chunk.steps)
            if refusal:
                return _of_arm(refusal, path.name)
        return None

    def plan(
        self, chunk: Chunk, before_rad: Floats, starts: Sequence[Pose], shut: Collection[int] = ()
    ) -> JointPlan | Refusal:
        """`before_rad` holds the last two commanded waypoints, and `starts` the tools at the second.

        `shut` has the numbers of the arms whose fingers have closed on nothing.
        """
        refusal = self.check_form(chunk)
        if refusal:
            return refusal
        arms, plans = list(self._arms.values()), []
        for path, arm, own, start in zip(chunk.paths, arms, self._columns, starts, strict=True):
            plan = arm.plan(path, before_rad[:, own], start)
            if isinstance(plan, Refusal):
                return _of_arm(plan, path.name)
            plans.append(plan)
        # An arm with a shorter tail stands still for the rest of the longest.
        ticks = np.arange(max(len(plan.joints_rad) for plan in plans))
        joints_rad = np.hstack([plan.joints_rad.take(ticks, axis=0, mode="clip") for plan in plans])
        refusal = self._clearance.check(before_rad[1], joints_rad)
        for number, (path, arm) in enumerate(zip(chunk.paths, arms, strict=True)):
            holding = arm.may_hold(path.widths_m.take(ticks, mode="clip"), shut=number in shut)
            refusal = refusal or self._clearance.check_held(number, before_rad[1], joints_rad, holding)
        return refusal or JointPlan(joints_rad, tuple(end for plan in plans for end in plan.ends))


def _of_arm(refusal: Refusal, name: str) -> Refusal:
    return replace(refusal, quantity=f"the {name} arm's {refusal.quantity}") if name else refusal


class _ArmPlanner:
    def __init__(self, arm: Robot) -> None:
        self._kinematics = Kinematics(arm)
        self.gate = LimitGate(arm, self._kinematics)
        self._acceleration = arm.limits.joint_acceleration_rad_s2
        self._open_width_m = arm.gripper.open_width_m

    def plan(self, path: ToolPath, before_rad: Floats, start: Pose) -> JointPlan | Refusal:
        wanted = self._joints(path, before_rad[1], start)
        joined = wanted if isinstance(wanted, Refusal) else self._joined(path, wanted, before_rad, start)
        return joined if isinstance(joined, Refusal) else self._with_tail(joined, before_rad)

    def _joints(self, path: ToolPath, start_rad: Floats, start: Pose) -> Floats | Refusal:
        if path.joints_rad.size:
            joints = self._kinematics.unwrapped(start_rad, path.joints_rad)
            return self.gate.check_tool(start.position_m, self._kinematics.tool_positions(joints)) or joints
        refusal = self.gate.check_tool(start.position_m, path.positions_m)
        if refusal:
            return refusal
        solution = self._kinematics.solve(start_rad, path.positions_m, path.quats)
        return self.gate.check_solution(solution) or solution.joints_rad

    def _joined(self, path: ToolPath, wanted: Floats, before_rad: Floats, start: Pose) -> JointPlan | Refusal:
        """The chunk answers for its own motion. Only the seam, which its source cannot know, is eased."""
        if self.gate.check_joints(before_rad, wanted) is None:
            end = self._kinematics.tool_pose(wanted[-1]) if path.joints_rad.size else path.end
            return JointPlan(wanted, (end,))
        gliding = np.array([2 * before_rad[1] - wanted[0], before_rad[1]])
        refusal = self.gate.check_joints(gliding, wanted)
        if refusal:
            return refusal
        eased = ease(before_rad, wanted, self._acceleration, CATCH_UP)
        if self._check_path(before_rad, start, eased):
            # Catching up can break the speed limit, and then the chunk runs with the lag instead.
            eased = ease(before_rad, wanted, self._acceleration, catch_up=0.0)
            refusal = self._check_path(before_rad, start, eased)
        return refusal or JointPlan(eased, (self._kinematics.tool_pose(eased[-1]),))

    def _with_tail(self, joined: JointPlan, before_rad: Floats) -> JointPlan | Refusal:
        last_two = np.concatenate((before_rad, joined.joints_rad))[-2:]
        tail = braking_tail(last_two, self._acceleration)
        refusal = self._check_path(last_two, joined.ends[0], tail) if len(tail) else None
        if refusal:
            return replace(refusal, waypoint=refusal.waypoint + len(joined.joints_rad))
        return JointPlan(np.concatenate((joined.joints_rad, tail)), joined.ends)

    def _check_path(self, before_rad: Floats, start: Pose, joints_rad: Floats) -> Refusal | None:
        refusal = self.gate.check_joints(before_rad, joints_rad)
        return refusal or self.gate.check_tool(start.position_m, self._kinematics.tool_positions(joints_rad))

    def may_hold(self, widths_m: Floats, *, shut: bool) -> NDArray[np.bool_]:
        """Fingers that are not wide open may hold something, unless they are shut and stay so."""
        holding = widths_m < self._open_width_m - DEADBAND_M
        return holding & (np.maximum.accumulate(widths_m) > DEADBAND_M) if shut else holding
