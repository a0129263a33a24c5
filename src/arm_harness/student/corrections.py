"""The teacher's motions as a foreign world's own rows, within the bounds that its profile gives."""

import math
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from arm_harness.control.chunk import TICK_S, ToolPath
from arm_harness.control.primitives import Grip, Hold, Motion, MoveBy, MoveTo, RotateDown, is_finite
from arm_harness.geometry import Floats, Pose
from arm_harness.observation import ArmState
from arm_harness.robot.kinematics import Kinematics
from arm_harness.student.inputs import axis_angle
from arm_harness.student.outputs import action_axes, turn_between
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
    """Collects one arm's `rows`. It raises Unmakeable, and adds none, for a motion that cannot be made."""

    def __init__(
        self, profile: Profile, kinematics: Kinematics | None, start: ArmState, bounds: Bounds
    ) -> None:
        self._profile = profile
        self._kinematics = kinematics
        self._low, self._high = bounds
        self._start = self._end = start
        self.rows: list[Floats] = []

    def add(self, motion: Motion | Pose) -> None:
        """A pose is one at which the arm has been."""
        if not (isinstance(motion, Pose) or is_finite(motion)):
            raise Unmakeable("holds a number that is not finite")
        tool = self._end.tool
        match motion:
            case Pose():
                self._move(motion)
            case Hold(steps):
                self.rest(self._steps(steps * TICK_S))
            case Grip(width_m):
                self._end = replace(self._end, width_m=width_m)
                self.rest(self._steps(GRIP_S))
            case RotateDown(yaw_rad):
                self._move(Pose.down(tool.position_m, tool.yaw_rad if yaw_rad is None else yaw_rad))
            case MoveTo(x_m, y_m, z_m, yaw_rad, speed_m_s):
                position_m = np.array([x_m, y_m, z_m], dtype=float)
                goal = Pose(position_m, tool.quat) if yaw_rad is None else Pose.down(position_m, yaw_rad)
                self._venture(goal, speed_m_s)
            case MoveBy(dx_m, dy_m, dz_m, dyaw_rad, speed_m_s):
                quat = tool.turned(np.array([[0.0, 0.0, dyaw_rad]]))[0]
                self._venture(Pose(tool.position_m + np.array([dx_m, dy_m, dz_m]), quat), speed_m_s)

    def rest(self, steps: int) -> None:
        end = self._end
        still = ToolPath(end.tool.position_m[None], end.tool.quat[None], np.zeros(1), end.joints_rad[None])
        if steps:
            self._extend(self._motion(still).repeat(steps, axis=0))

    def _move(self, goal: Pose, speed_m_s: float | None = None) -> None:
        """In a straight line. A space without rotations goes to the goal's position alone."""
        box, table_z_m, start_m = (
            self._profile.workspace,
            self._profile.table_z_m,
            self._start.tool.position_m,
        )
        # A tool that the policy has taken outside may come back, and go no farther out.
        if box and not _inside(
            goal.position_m, np.minimum(box.low_m, start_m), np.maximum(box.high_m, start_m)
        ):
            raise Unmakeable(f"leaves the workspace, {box.low_m} to {box.high_m}")
        if table_z_m is not None and goal.position_m[2] < min(table_z_m, start_m[2]) - 1e-9:
            raise Unmakeable("goes under the table")
        if self._profile.actions.space == "position":
            goal = Pose(goal.position_m, self._end.tool.quat)
        length_m = math.dist(goal.position_m, self._end.tool.position_m)
        angle_rad = math.hypot(*turn_between(self._end.tool, goal))
        speed_m_s = min(abs(speed_m_s or CRUISE_M_S), TOP_SPEED_M_S)
        self._line(goal, max(length_m / speed_m_s, angle_rad / TURN_RAD_S))

    def _venture(self, goal: Pose, speed_m_s: float | None) -> None:
        """To where the teacher says. A box that is far from the tool describes some other scene."""
        box, start_m = self._profile.workspace, self._start.tool.position_m
        is_known = box and math.dist(start_m, np.clip(start_m, box.low_m, box.high_m)) <= BLIND_REACH_M
        if not is_known and math.dist(goal.position_m, start_m) > BLIND_REACH_M + 1e-9:
            raise Unmakeable(f"ends over {BLIND_REACH_M} m from where the correction began")
        self._move(goal, speed_m_s)

    def _steps(self, duration_s: float) -> int:
        if duration_s > LONGEST_MOTION_S:
            raise Unmakeable(f"cannot be made within the actions' bounds in {LONGEST_MOTION_S:g} s")
        return max(1, math.ceil(duration_s * self._profile.rate_hz - 1e-9))

    def _line(self, goal: Pose, duration_s: float) -> None:
        """Takes longer than `duration_s` where the bounds demand it."""
        start, kinematics, rate_hz = self._end, self._kinematics, self._profile.rate_hz
        steps = self._steps(duration_s)
        shares = np.arange(1, steps + 1)[:, None] / steps
        positions_m = start.tool.position_m + shares * (goal.position_m - start.tool.position_m)
        quats = start.tool.turned(shares * turn_between(start.tool, goal))
        joints_rad, excess = start.joints_rad[None], 0.0
        if kinematics:
            solution = kinematics.solve(start.joints_rad, positions_m, quats)
            joints_rad = solution.joints_rad
            within = _inside(joints_rad, kinematics.lower_rad, kinematics.upper_rad)
            if not (solution.residuals_m.max() <= REACHED_M and within):
                raise Unmakeable("is out of the arm's reach")
            steps_rad = np.diff(joints_rad, axis=0, prepend=start.joints_rad[None])
            excess = float((np.abs(steps_rad) * rate_hz / kinematics.speed_rad_s).max())
        motion = self._motion(ToolPath(positions_m, quats, np.zeros(steps), joints_rad))
        allowed = motion.clip(self._low[:-1], self._high[:-1])
        beyond = np.abs(motion - allowed) > 1e-9
        if beyond.any() and self._profile.actions.mode == "step" and (motion * allowed)[beyond].min() > 0:
            excess = max(excess, 1 + 1e-6, float((motion[beyond] / allowed[beyond]).max()))
        if excess > 1:
            self._line(goal, math.ceil(steps * excess + 1e-6) / rate_hz)
            return
        self._extend(motion)
        self._end = replace(start, tool=goal, joints_rad=joints_rad[-1])

    def _motion(self, path: ToolPath) -> Floats:
        origin = self._start if self._profile.actions.mode == "from_start" else self._end
        return motion_rows(self._profile, origin, path)

    def _extend(self, motion: Floats) -> None:
        if not _inside(motion, self._low[:-1], self._high[:-1]):
            raise Unmakeable("needs actions outside their bounds")
        rows = np.column_stack((motion, np.full(len(motion), self._gripper_value())))
        self.rows.extend(rows.clip(self._low, self._high))

    def _gripper_value(self) -> float:
        gripper = self._profile.gripper
        if gripper is None:
            widest_m = max(OPEN_WIDTH_M, self._start.width_m)
            return min(max(self._end.width_m, 0.0), widest_m) / self._profile.frame.length_unit_m
        opening = min(max(self._end.width_m / gripper.open_width_m, 0.0), 1.0)
        if gripper.binary:
            return gripper.open if opening >= 0.5 else gripper.closed
        return gripper.closed + opening * (gripper.open - gripper.closed)


def motion_rows(profile: Profile, start: ArmState, path: ToolPath) -> Floats:
    """One arm's columns, but for its gripper's, that take it from `start` along the path."""
    mode = profile.actions.mode
    if profile.actions.space == "joint":
        before_rad = np.vstack((start.joints_rad, path.joints_rad[:-1]))
        origins_rad = {"step": before_rad, "from_start": before_rad[:1], "absolute": np.zeros(1)}
        return (path.joints_rad - origins_rad[mode]) / profile.action_rad
    rows, before = [], start.tool
    for after in map(Pose, path.positions_m, path.quats):
        if mode == "absolute":
            stated = profile.frame.theirs(after)
            move_m, turn_rad = stated.position_m, axis_angle(stated.quat)
        else:
            axes = action_axes(profile, before)
            move_m, turn_rad = (
                (after.position_m - before.position_m) @ axes,
                turn_between(before, after) @ axes,
            )
        rows.append(np.concatenate((move_m / profile.action_m, turn_rad / profile.action_rad)))
        before = after if mode == "step" else before
    return np.array(rows)[:, : 6 if profile.actions.space == "tool" else 3]


def _inside(values: Floats, low: Floats, high: Floats) -> bool:
    return bool(((values >= low - 1e-9) & (values <= high + 1e-9)).all())
