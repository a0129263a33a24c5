"""The teacher's motions as a foreign world's own rows, within the bounds that its profile gives."""

import math
from dataclasses import astuple

import numpy as np
from scipy.spatial.transform import Rotation

from arm_harness.control.chunk import TICK_S, Setpoint
from arm_harness.control.primitives import Grip, Hold, Motion, MoveBy, MoveTo, RotateDown
from arm_harness.geometry import Floats, Pose
from arm_harness.robot.kinematics import Kinematics
from arm_harness.student.outputs import action_axes
from arm_harness.student.profile import Profile

CRUISE_M_S = 0.15
TURN_RAD_S = 1.0
GRIP_S = 0.5
LONGEST_MOTION_S = 30.0
REACHED_M = 0.002
"""Joints that leave the tool farther than this from a waypoint do not reach it."""


class RowPlanner:
    """Collects `rows`. Each method returns False, and adds none, for a motion that cannot be made."""

    def __init__(self, profile: Profile, kinematics: Kinematics | None, start: Setpoint) -> None:
        self._profile = profile
        self._kinematics = kinematics
        self._tool = start.tool
        self._joints_rad = start.joints_rad
        self._width_m = start.width_m
        self.rows: list[Floats] = []

    def add(self, motion: Motion) -> bool:
        if not all(value is None or math.isfinite(value) for value in astuple(motion)):
            return False
        tool = self._tool
        match motion:
            case Hold(steps):
                return self._line(tool, steps * TICK_S)
            case Grip(width_m):
                self._width_m = width_m
                return self._line(tool, GRIP_S)
            case RotateDown(yaw_rad):
                return self.move(Pose.down(tool.position_m, tool.yaw_rad if yaw_rad is None else yaw_rad))
            case MoveTo(x_m, y_m, z_m, yaw_rad, speed_m_s):
                position_m = np.array([x_m, y_m, z_m], dtype=float)
                goal = Pose(position_m, tool.quat) if yaw_rad is None else Pose.down(position_m, yaw_rad)
                return self.move(goal, speed_m_s)
            case MoveBy(dx_m, dy_m, dz_m, dyaw_rad, speed_m_s):
                quat = tool.turned(np.array([[0.0, 0.0, dyaw_rad]]))[0]
                return self.move(Pose(tool.position_m + np.array([dx_m, dy_m, dz_m]), quat), speed_m_s)

    def move(self, goal: Pose, speed_m_s: float | None = None) -> bool:
        """In a straight line. A space without rotations goes to the goal's position alone."""
        if self._profile.actions.space == "position":
            goal = Pose(goal.position_m, self._tool.quat)
        length_m = math.dist(goal.position_m, self._tool.position_m)
        angle_rad = math.hypot(*_turn(self._tool, goal))
        return self._line(goal, max(length_m / abs(speed_m_s or CRUISE_M_S), angle_rad / TURN_RAD_S))

    def _line(self, goal: Pose, duration_s: float) -> bool:
        """Takes longer than `duration_s` where the bounds demand it."""
        if duration_s > LONGEST_MOTION_S:
            return False
        steps = max(1, math.ceil(duration_s * self._profile.rate_hz - 1e-9))
        shares = np.arange(1, steps + 1)[:, None] / steps
        positions_m = self._tool.position_m + shares * (goal.position_m - self._tool.position_m)
        quats = self._tool.turned(shares * _turn(self._tool, goal))
        if self._kinematics:
            solution = self._kinematics.solve(self._joints_rad, positions_m, quats)
            joints_rad = solution.joints_rad
            inside = (joints_rad >= self._kinematics.lower_rad) & (joints_rad <= self._kinematics.upper_rad)
            if solution.residuals_m.max() > REACHED_M or not inside.all():
                return False
            motion, excess = self._joint_motion(joints_rad, self._kinematics)
        else:
            joints_rad = self._joints_rad[None]
            motion, excess = self._tool_motion(positions_m, quats)
        if excess > 1:
            return self._line(goal, math.ceil(steps * excess + 1e-6) / self._profile.rate_hz)
        self.rows.extend(np.column_stack((motion, np.full(steps, self._gripper_value()))))
        self._tool, self._joints_rad = goal, joints_rad[-1]
        return True

    def _tool_motion(self, positions_m: Floats, quats: Floats) -> tuple[Floats, float]:
        """The motion columns, and their largest value as a multiple of its bound."""
        profile, rows, before = self._profile, [], self._tool
        for after in map(Pose, positions_m, quats):
            axes = action_axes(profile, before)
            move = (after.position_m - before.position_m) @ axes / profile.action_m
            turn = _turn(before, after) @ axes / profile.action_rad
            rows.append(np.concatenate((move, turn)) if profile.actions.space == "tool" else move)
            before = after
        return np.array(rows), float(np.abs(rows).max()) / (profile.actions.clip or math.inf)

    def _joint_motion(self, joints_rad: Floats, kinematics: Kinematics) -> tuple[Floats, float]:
        profile = self._profile
        steps_rad = np.diff(joints_rad, axis=0, prepend=self._joints_rad[None])
        motion = (joints_rad if profile.actions.mode == "absolute" else steps_rad) / profile.action_rad
        too_fast = (np.abs(steps_rad) * profile.rate_hz / kinematics.speed_rad_s).max()
        too_large = np.abs(motion).max() / (profile.actions.clip or math.inf)
        return motion, float(max(too_fast, too_large))

    def _gripper_value(self) -> float:
        gripper = self._profile.gripper
        if gripper is None:
            return max(self._width_m, 0.0) / self._profile.frame.length_unit_m
        opening = min(max(self._width_m / gripper.open_width_m, 0.0), 1.0)
        if gripper.binary:
            return gripper.open if opening >= 0.5 else gripper.closed
        return gripper.closed + opening * (gripper.open - gripper.closed)


def _turn(start: Pose, end: Pose) -> Floats:
    """A rotation vector along the base's axes."""
    turn_rad: Floats = Rotation.from_matrix(end.rotation @ start.rotation.T).as_rotvec()
    return turn_rad
