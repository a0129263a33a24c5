"""Forward and inverse kinematics of the profile's joints, by Pinocchio."""

import math
from dataclasses import dataclass

import numpy as np
import pinocchio as pin
from scipy.linalg.lapack import dposv

from arm_harness.control.robot import Robot
from arm_harness.geometry import Floats, Pose, quat_matrix

TOLERANCE_M = 1e-4
TOLERANCE_RAD = 1e-3
MAX_ITERATIONS = 20
DAMPING = 1e-6
"""Too large slows convergence; too small makes steps jump near a singularity."""
POSTURE_GAIN = 2.0
"""How hard spare joints drift home for each metre moved. Too large and the elbow swings."""


@dataclass(frozen=True, eq=False)
class Solution:
    """Joints (N, joints) for a path, and how far each waypoint is missed."""

    joints_rad: Floats
    residuals_m: Floats
    residuals_rad: Floats


class Kinematics:
    """Not thread-safe: Pinocchio computes into one buffer."""

    def __init__(self, robot: Robot) -> None:
        full = pin.buildModelFromXML(robot.urdf_text())
        locked = [i for i in range(1, full.njoints) if full.names[i] not in robot.joints]
        self._model = pin.buildReducedModel(full, locked, pin.neutral(full))
        self._data = self._model.createData()
        self._tool = self._model.getFrameId(robot.tool_frame)
        self._home = np.array(robot.home_rad)
        self._damping = DAMPING * np.eye(6)
        self.lower_rad: Floats = self._model.lowerPositionLimit.copy()
        self.upper_rad: Floats = self._model.upperPositionLimit.copy()
        self.speed_rad_s: Floats = self._model.velocityLimit.copy()

    def tool_pose(self, joints_rad: Floats) -> Pose:
        placement = self._place(joints_rad)
        return Pose.from_matrix(placement.translation, placement.rotation)

    def tool_positions(self, joints_rad: Floats) -> Floats:
        """(N, 3) for (N, joints)."""
        return np.array([self._place(row).translation for row in joints_rad]).reshape(-1, 3)

    def solve(self, start_rad: Floats, positions_m: Floats, quats: Floats) -> Solution:
        """Damped least squares, each waypoint starting from the one before. Limits are the gate's job."""
        joints = start_rad
        solved = np.empty((len(positions_m), len(joints)))
        residuals = np.empty((len(positions_m), 2))
        error = np.empty(6)
        here = self._place(joints)
        for i, position in enumerate(positions_m):
            rotation = quat_matrix(quats[i])
            for iteration in range(MAX_ITERATIONS + 1):
                error[:3] = position - here.translation
                error[3:] = pin.log3(rotation @ here.rotation.T)
                parts = error.tolist()
                off_m, off_rad = math.hypot(*parts[:3]), math.hypot(*parts[3:])
                # One step is always taken, or slow motion would advance in jumps of the tolerance.
                scale = 1.0 if iteration else 1e-2
                close = off_m < TOLERANCE_M * scale and off_rad < TOLERANCE_RAD * scale
                if close or iteration == MAX_ITERATIONS:
                    break
                joints = joints + self._step(joints, error, 0.0 if iteration else min(off_m, 0.02))
                here = self._place(joints)
            solved[i] = joints
            residuals[i] = off_m, off_rad
        return Solution(solved, residuals[:, 0], residuals[:, 1])

    def _step(self, joints: Floats, error: Floats, moved_m: float) -> Floats:
        frame = pin.LOCAL_WORLD_ALIGNED
        jacobian = pin.computeFrameJacobian(self._model, self._data, joints, self._tool, frame)
        drift = (self._home - joints) * (POSTURE_GAIN * moved_m)
        weights = dposv(jacobian @ jacobian.T + self._damping, error - jacobian @ drift)[1]
        step: Floats = weights @ jacobian + drift
        return step

    def _place(self, joints_rad: Floats) -> pin.SE3:
        pin.forwardKinematics(self._model, self._data, joints_rad)
        return pin.updateFramePlacement(self._model, self._data, self._tool)
