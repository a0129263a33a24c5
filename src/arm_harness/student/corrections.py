"""The teacher's motions as a foreign world's own rows, within the bounds that its profile gives."""

import math
from typing import TypeAlias

import numpy as np
from scipy.spatial.transform import Rotation

from arm_harness.control.chunk import TICK_S
from arm_harness.control.primitives import Grip, Hold, Motion, MoveBy, MoveTo, RotateDown, is_finite
from arm_harness.geometry import Floats, Pose
from arm_harness.observation import ArmState
from arm_harness.robot.kinematics import Kinematics
from arm_harness.student.outputs import action_axes
from arm_harness.student.profile import OPEN_WIDTH_M, Profile

CRUISE_M_S = 0.15
TOP_SPEED_M_S = 0.5
TURN_RAD_S = 1.0
GRIP_S = 0.5
LONGEST_MOTION_S = 30.0
REACHED_M = 0.002
"""Joints that leave the tool farther than this from a waypoint do not reach it."""
BLIND_REACH_M = 0.15
"""How far one correction may take the tool where nobody has said what is in the way."""

Bounds: TypeAlias = tuple[Floats, Floats]
"""The lowest and the highest value of each column."""


class Unmakeable(Exception):
    """The message completes the words "the motion"."""


class RowPlanner:
    """Collects `rows`. Each method raises Unmakeable, and adds none, for a motion that cannot be made."""

    def __init__(
        self, profile: Profile, kinematics: Kinematics | None, start: ArmState, bounds: Bounds
    ) -> None:
        self._profile = profile
        self._kinematics = kinematics
        self._low, self._high = bounds
        self._start = start
        self._tool = start.tool
        self._joints_rad = start.joints_rad
        self._width_m = start.width_m
        self.rows: list[Floats] = []

    def add(self, motion: Motion) -> None:
        if not is_finite(motion):
            raise Unmakeable("holds a number that is not finite")
        tool = self._tool
        match motion:
            case Hold(steps):
                self._line(tool, steps * TICK_S)
            case Grip(width_m):
                self._width_m = width_m
                self._line(tool, GRIP_S)
            case RotateDown(yaw_rad):
                self.move(Pose.down(tool.position_m, tool.yaw_rad if yaw_rad is None else yaw_rad))
            case MoveTo(x_m, y_m, z_m, yaw_rad, speed_m_s):
                position_m = np.array([x_m, y_m, z_m], dtype=float)
                goal = Pose(position_m, tool.quat) if yaw_rad is None else Pose.down(position_m, yaw_rad)
                self._venture(goal, speed_m_s)
            case MoveBy(dx_m, dy_m, dz_m, dyaw_rad, speed_m_s):
                quat = tool.turned(np.array([[0.0, 0.0, dyaw_rad]]))[0]
                self._venture(Pose(tool.position_m + np.array([dx_m, dy_m, dz_m]), quat), speed_m_s)

    def move(self, goal: Pose, speed_m_s: float | None = None) -> None:
        """In a straight line. A space without rotations goes to the goal's position alone."""
        box, start_m = self._profile.workspace, self._start.tool.position_m
        # A tool that the policy has taken outside may come back, and go no farther out.
        if box and not _inside(
            goal.position_m, np.minimum(box.low_m, start_m), np.maximum(box.high_m, start_m)
        ):
            raise Unmakeable(f"leaves the workspace, {box.low_m} to {box.high_m}")
        if self._profile.actions.space == "position":
            goal = Pose(goal.position_m, self._tool.quat)
        length_m = math.dist(goal.position_m, self._tool.position_m)
        angle_rad = math.hypot(*_turn(self._tool, goal))
        speed_m_s = min(abs(speed_m_s or CRUISE_M_S), TOP_SPEED_M_S)
        self._line(goal, max(length_m / speed_m_s, angle_rad / TURN_RAD_S))

    def _venture(self, goal: Pose, speed_m_s: float | None) -> None:
        """To where the teacher says. A box that is far from the tool describes some other scene."""
        box, start_m = self._profile.workspace, self._start.tool.position_m
        is_known = box and math.dist(start_m, np.clip(start_m, box.low_m, box.high_m)) <= BLIND_REACH_M
        if not is_known and math.dist(goal.position_m, start_m) > BLIND_REACH_M + 1e-9:
            raise Unmakeable(f"ends over {BLIND_REACH_M} m from where the correction began")
        self.move(goal, speed_m_s)

    def _line(self, goal: Pose, duration_s: float) -> None:
        """Takes longer than `duration_s` where the bounds demand it."""
        if duration_s > LONGEST_MOTION_S:
            raise Unmakeable(f"cannot be made within the actions' bounds in {LONGEST_MOTION_S:g} s")
        steps = max(1, math.ceil(duration_s * self._profile.rate_hz - 1e-9))
        shares = np.arange(1, steps + 1)[:, None] / steps
        positions_m = self._tool.position_m + shares * (goal.position_m - self._tool.position_m)
        quats = self._tool.turned(shares * _turn(self._tool, goal))
        if self._kinematics:
            solution = self._kinematics.solve(self._joints_rad, positions_m, quats)
            joints_rad = solution.joints_rad
            within = _inside(joints_rad, self._kinematics.lower_rad, self._kinematics.upper_rad)
            if not (solution.residuals_m.max() <= REACHED_M and within):
                raise Unmakeable("is out of the arm's reach")
            motion, excess = self._joint_motion(joints_rad, self._kinematics)
        else:
            joints_rad = self._joints_rad[None]
            motion, excess = self._tool_motion(positions_m, quats), 0.0
        allowed = motion.clip(self._low[:-1], self._high[:-1])
        beyond = np.abs(motion - allowed) > 1e-9
        if beyond.any():
            if self._profile.actions.mode == "absolute" or (motion * allowed)[beyond].min() <= 0:
                raise Unmakeable("needs actions outside their bounds")
            excess = max(excess, 1 + 1e-6, float((motion[beyond] / allowed[beyond]).max()))
        if excess > 1:
            self._line(goal, math.ceil(steps * excess + 1e-6) / self._profile.rate_hz)
            return
        gripper = np.clip(self._gripper_value(), self._low[-1], self._high[-1])
        self.rows.extend(np.column_stack((allowed, np.full(steps, gripper))))
        self._tool, self._joints_rad = goal, joints_rad[-1]

    def _tool_motion(self, positions_m: Floats, quats: Floats) -> Floats:
        profile, rows, before = self._profile, [], self._tool
        for after in map(Pose, positions_m, quats):
            axes = action_axes(profile, before)
            move = (after.position_m - before.position_m) @ axes / profile.action_m
            turn = _turn(before, after) @ axes / profile.action_rad
            rows.append(np.concatenate((move, turn)) if profile.actions.space == "tool" else move)
            before = after
        return np.array(rows)

    def _joint_motion(self, joints_rad: Floats, kinematics: Kinematics) -> tuple[Floats, float]:
        """The motion columns, and the fastest joint's speed as a multiple of its limit."""
        profile = self._profile
        steps_rad = np.diff(joints_rad, axis=0, prepend=self._joints_rad[None])
        motion = (joints_rad if profile.actions.mode == "absolute" else steps_rad) / profile.action_rad
        too_fast = (np.abs(steps_rad) * profile.rate_hz / kinematics.speed_rad_s).max()
        return motion, float(too_fast)

    def _gripper_value(self) -> float:
        gripper = self._profile.gripper
        if gripper is None:
            widest_m = max(OPEN_WIDTH_M, self._start.width_m)
            return min(max(self._width_m, 0.0), widest_m) / self._profile.frame.length_unit_m
        opening = min(max(self._width_m / gripper.open_width_m, 0.0), 1.0)
        if gripper.binary:
            return gripper.open if opening >= 0.5 else gripper.closed
        return gripper.closed + opening * (gripper.open - gripper.closed)


def _inside(values: Floats, low: Floats, high: Floats) -> bool:
    return bool(((values >= low - 1e-9) & (values <= high + 1e-9)).all())


def _turn(start: Pose, end: Pose) -> Floats:
    """A rotation vector along the base's axes."""
    turn_rad: Floats = Rotation.from_matrix(end.rotation @ start.rotation.T).as_rotvec()
    return turn_rad
