"""The one 20 Hz generator: every command becomes waypoints that continue from the commanded end."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from arm_harness.action_space import ActionSpace, driven_space
from arm_harness.control.actions import columns_of, side_by_side
from arm_harness.control.chunk import NO_PATH, TICK_S, Chunk, Setpoint, ToolPath
from arm_harness.control.primitives import (
    MAX_HOLD_STEPS,
    SLOWEST_M_S,
    Grip,
    Hold,
    Motion,
    MoveBy,
    MoveTo,
    RotateDown,
    is_finite,
)
from arm_harness.geometry import Floats, Pose
from arm_harness.observation import ArmState, arm_index
from arm_harness.robot.kinematics import Kinematics
from arm_harness.robot.profile import Robot
from arm_harness.student.contract import Action

CRUISE_M_S = 0.15
ACCELERATION_M_S2 = 1.0
TURN_RAD_S = 1.0
TURN_RAD_S2 = 4.0


class MotionGenerator:
    """It shapes commands and judges none: what is unsafe or not finite is left for the gate to refuse."""

    opaque = False

    def __init__(self, robot: Robot) -> None:
        self._arms = [_ArmGenerator(arm) for arm in robot.by_arm.values()]
        self._names = list(robot.by_arm)
        self.action_space = driven_space(tuple((name, 0) for name in self._names))

    def from_action(self, action: Action, start: Setpoint) -> Chunk:
        action, paths = side_by_side(action, start), []
        columns = columns_of(action, start)
        for arm, at, own, widths_m in zip(self._arms, start.arms, columns, action.widths_m.T, strict=True):
            offsets = action.offsets[:, own]
            if action.space == "joint":
                paths.append(arm.of_joints(at.joints_rad + offsets, widths_m))
            else:
                paths.append(
                    ToolPath(at.tool.position_m + offsets[:, :3], at.tool.turned(offsets[:, 3:]), widths_m)
                )
        return replace(self._joined([paths]), done=action.done)

    def from_rows(self, rows: Floats, space: ActionSpace, start: Setpoint) -> Chunk:
        paths = []
        for arm, columns in zip(self._arms, space.arms, strict=True):
            motion, widths_m = rows.take(columns.motion, axis=1), rows[:, columns.gripper]
            is_pose = columns.kind == "pose"
            paths.append(
                ToolPath(motion[:, :3], motion[:, 3:], widths_m)
                if is_pose
                else arm.of_joints(motion, widths_m)
            )
        return self._joined([paths])

    def from_motions(self, motions: Sequence[Motion], start: Setpoint, measured: Sequence[ArmState]) -> Chunk:
        """One after another, each from rest to rest, while the other arms hold still.

        An arm's first offsets count from its `measured` pose. Raises BadInput unless each names its arm.
        """
        arms, origins = list(start.arms), [arm.tool for arm in measured]
        stretches = [[NO_PATH] * len(arms)]
        for motion in motions:
            number = 0 if isinstance(motion, Hold) and not motion.arm else arm_index(arms, motion.arm)
            path = self._arms[number].compile(
                motion, arms[number].tool, origins[number], arms[number].width_m
            )
            stretches.append([_still(arm.tool, arm.width_m, len(path.widths_m)) for arm in arms])
            stretches[-1][number] = path
            if not self._arms[number].is_within_reach(path.positions_m[-1]):
                break
            origins[number] = path.end
            arms[number] = replace(arms[number], tool=path.end, width_m=float(path.widths_m[-1]))
        return self._joined(stretches)

    def to_poses(self, stops: Sequence[Sequence[Pose]], start: Setpoint) -> Chunk:
        """The arms set off together, and all are at rest at each stop. The grippers are left as they are."""
        stretches = []
        for firsts, lasts in pairwise([[arm.tool for arm in start.arms], *stops]):
            each = zip(self._arms, firsts, lasts, start.arms, strict=True)
            lines = [arm.line(first, last, at.width_m, None) for arm, first, last, at in each]
            steps = np.arange(max(len(line.widths_m) for line in lines))
            stretches.append([line[steps.clip(max=len(line.widths_m) - 1)] for line in lines])
        return self._joined(stretches)

    def _joined(self, stretches: Sequence[Sequence[ToolPath]]) -> Chunk:
        """Each stretch has a path for every arm."""
        wholes = []
        for name, paths in zip(self._names, zip(*stretches, strict=True), strict=True):
            parts = zip(*((p.positions_m, p.quats, p.widths_m, p.joints_rad) for p in paths), strict=True)
            positions_m, quats, widths_m, joints_rad = map(np.concatenate, parts)
            wholes.append(ToolPath(positions_m, quats, widths_m, joints_rad, name))
        return Chunk.of_paths(wholes)


class _ArmGenerator:
    def __init__(self, arm: Robot) -> None:
        self._robot = arm
        self._kinematics = Kinematics(arm)

    def of_joints(self, joints_rad: Floats, widths_m: Floats) -> ToolPath:
        positions_m, quats = self._kinematics.tool_poses(joints_rad)
        return ToolPath(positions_m, quats, widths_m, joints_rad)

    def compile(self, motion: Motion, tool: Pose, measured: Pose, width_m: float) -> ToolPath:
        if not is_finite(motion):
            return _still(Pose(np.full(3, np.nan), tool.quat), width_m, 1)
        match motion:
            case Hold(steps):
                return _still(tool, width_m, min(max(int(steps), 1), MAX_HOLD_STEPS))
            case Grip(wanted_m):
                gripper = self._robot.gripper
                travel_m = min(abs(wanted_m - width_m), gripper.open_width_m)
                return _still(tool, wanted_m, math.ceil(travel_m / gripper.speed_m_s / TICK_S - 1e-9) + 1)
            case RotateDown(yaw_rad):
                goal = Pose.down(measured.position_m, measured.yaw_rad if yaw_rad is None else yaw_rad)
                return self.line(tool, goal, width_m, None)
            case MoveTo(x_m, y_m, z_m, yaw_rad, speed_m_s):
                position_m = np.array([x_m, y_m, z_m], dtype=float)
                goal = Pose(position_m, tool.quat) if yaw_rad is None else Pose.down(position_m, yaw_rad)
                return self.line(tool, goal, width_m, speed_m_s)
            case MoveBy(dx_m, dy_m, dz_m, dyaw_rad, speed_m_s):
                quat = tool.turned(np.array([[0.0, 0.0, math.remainder(dyaw_rad, math.tau)]]))[0]
                goal = Pose(measured.position_m + np.array([dx_m, dy_m, dz_m]), quat)
                return self.line(tool, goal, width_m, speed_m_s)

    def is_within_reach(self, position_m: Floats) -> bool:
        limits = self._robot.limits
        inside = (position_m >= limits.workspace_low_m) & (position_m <= limits.workspace_high_m)
        return bool(inside.all() and position_m[2] >= limits.lowest_tool_z_m)

    def line(self, start: Pose, goal: Pose, width_m: float, speed_m_s: float | None) -> ToolPath:
        limits = self._robot.limits
        if not self.is_within_reach(goal.position_m):
            # The goal alone, so that the gate refuses it before the arm has gone part of the way.
            return _still(goal, width_m, 1)
        offset_m = goal.position_m - start.position_m
        turn = Rotation.from_matrix(goal.rotation @ start.rotation.T).as_rotvec()
        length_m, angle_rad = max(math.hypot(*offset_m), 1e-9), max(math.hypot(*turn), 1e-9)
        speed_m_s = min(max(speed_m_s or CRUISE_M_S, SLOWEST_M_S), 0.98 * limits.tool_speed_m_s)
        shares = trapezoid(
            min(speed_m_s / length_m, TURN_RAD_S / angle_rad),
            min(ACCELERATION_M_S2 / length_m, TURN_RAD_S2 / angle_rad),
        )[:, None]
        positions_m = start.position_m + shares * offset_m
        return ToolPath(positions_m, start.turned(shares * turn), np.full(len(shares), width_m))


def trapezoid(speed_per_s: float, acceleration_per_s2: float) -> Floats:
    """The share of a move done at each tick, from rest to rest within both bounds. The last is 1."""
    ramp_s = min(speed_per_s / acceleration_per_s2, math.sqrt(1 / acceleration_per_s2))
    total_s = ramp_s + 1 / (acceleration_per_s2 * ramp_s)
    steps = max(1, math.ceil(total_s / TICK_S))
    times_s = np.arange(1, steps + 1) * (total_s / steps)
    rising, falling = np.minimum(times_s, ramp_s), np.maximum(times_s - (total_s - ramp_s), 0.0)
    shares: Floats = acceleration_per_s2 * (rising**2 / 2 + ramp_s * (times_s - rising) - falling**2 / 2)
    shares[-1] = 1.0
    return shares


def _still(tool: Pose, width_m: float, steps: int) -> ToolPath:
    return ToolPath(
        np.tile(tool.position_m, (steps, 1)), np.tile(tool.quat, (steps, 1)), np.full(steps, width_m)
    )
