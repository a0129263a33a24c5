"""The one 20 Hz generator: every command becomes waypoints that continue from the commanded end."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from arm_harness.action_space import ActionSpace, driven_space
from arm_harness.control.chunk import NO_PATH, TICK_S, Chunk, Setpoint, ToolPath
from arm_harness.control.primitives import Grip, Hold, Motion, MoveBy, MoveTo, RotateDown, is_finite
from arm_harness.geometry import Floats, Pose
from arm_harness.observation import ArmState, only_arm
from arm_harness.robot.kinematics import Kinematics
from arm_harness.robot.profile import Robot
from arm_harness.student.contract import Action

CRUISE_M_S = 0.15
SLOWEST_M_S = 0.005
ACCELERATION_M_S2 = 1.0
TURN_RAD_S = 1.0
TURN_RAD_S2 = 4.0
MAX_HOLD_STEPS = 1200


class Generator:
    """It shapes commands and judges none: what is unsafe or not finite is left for the gate to refuse."""

    opaque = False
    action_space = driven_space((("", 0),))

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._kinematics = Kinematics(robot)

    def from_action(self, action: Action, start: Setpoint) -> Chunk:
        arm, offsets = start.arm, action.offsets
        if action.space == "joint":
            path = self._of_joints(arm.joints_rad + offsets, action.widths_m)
        else:
            path = ToolPath(
                arm.tool.position_m + offsets[:, :3], arm.tool.turned(offsets[:, 3:]), action.widths_m
            )
        return replace(Chunk.of_paths([path]), done=action.done)

    def from_rows(self, rows: Floats, space: ActionSpace, start: Setpoint) -> Chunk:
        motion, widths_m = rows[:, :-1], rows[:, -1]
        if space.tool_path:
            return Chunk.of_paths([ToolPath(motion[:, :3], motion[:, 3:], widths_m)])
        return Chunk.of_paths([self._of_joints(motion, widths_m)])

    def from_motions(self, motions: Sequence[Motion], start: Setpoint, measured: Sequence[ArmState]) -> Chunk:
        """Each motion starts and ends at rest. The first one's offsets count from the `measured` pose."""
        tool, width_m, origin = start.arm.tool, start.arm.width_m, only_arm(measured).tool
        paths = [NO_PATH]
        for motion in motions:
            path = self._compile(motion, tool, origin, width_m)
            paths.append(path)
            if not self._is_within_reach(path.positions_m[-1]):
                break
            origin = tool = path.end
            width_m = float(path.widths_m[-1])
        return _joined(paths)

    def to_poses(self, stops: Sequence[Sequence[Pose]], start: Setpoint) -> Chunk:
        """At rest at each stop. The gripper is left as it is."""
        lines = pairwise([start.arm.tool, *(pose for (pose,) in stops)])
        return _joined([self._line(first, last, start.arm.width_m, None) for first, last in lines])

    def _of_joints(self, joints_rad: Floats, widths_m: Floats) -> ToolPath:
        poses = [self._kinematics.tool_pose(row) for row in joints_rad]
        positions_m, quats = np.array([p.position_m for p in poses]), np.array([p.quat for p in poses])
        return ToolPath(positions_m, quats, widths_m, joints_rad)

    def _compile(self, motion: Motion, tool: Pose, measured: Pose, width_m: float) -> ToolPath:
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
                return self._line(tool, goal, width_m, None)
            case MoveTo(x_m, y_m, z_m, yaw_rad, speed_m_s):
                position_m = np.array([x_m, y_m, z_m], dtype=float)
                goal = Pose(position_m, tool.quat) if yaw_rad is None else Pose.down(position_m, yaw_rad)
                return self._line(tool, goal, width_m, speed_m_s)
            case MoveBy(dx_m, dy_m, dz_m, dyaw_rad, speed_m_s):
                quat = tool.turned(np.array([[0.0, 0.0, math.remainder(dyaw_rad, math.tau)]]))[0]
                goal = Pose(measured.position_m + np.array([dx_m, dy_m, dz_m]), quat)
                return self._line(tool, goal, width_m, speed_m_s)

    def _is_within_reach(self, position_m: Floats) -> bool:
        limits = self._robot.limits
        inside = (position_m >= limits.workspace_low_m) & (position_m <= limits.workspace_high_m)
        return bool(inside.all() and position_m[2] >= limits.lowest_tool_z_m)

    def _line(self, start: Pose, goal: Pose, width_m: float, speed_m_s: float | None) -> ToolPath:
        limits = self._robot.limits
        if not self._is_within_reach(goal.position_m):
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


def _joined(paths: Sequence[ToolPath]) -> Chunk:
    whole = ToolPath(
        positions_m=np.concatenate([path.positions_m for path in paths]),
        quats=np.concatenate([path.quats for path in paths]),
        widths_m=np.concatenate([path.widths_m for path in paths]),
    )
    return Chunk.of_paths([whole])
