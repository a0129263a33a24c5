"""Forward and inverse kinematics of the profile's joints, by Pinocchio."""

import math
from dataclasses import dataclass

import numpy as np
import pinocchio as pin
from scipy.linalg.lapack import dposv

from arm_harness.core.geometry import Floats, Pose, quat_matrix
from arm_harness.robot.chain import Chain
from arm_harness.robot.profile import Robot

TOLERANCE_M = 1e-4
TOLERANCE_RAD = 1e-3
MAX_ITERATIONS = 20
DAMPING = 1e-6
"""Too large slows convergence; too small makes steps jump near a singularity."""
POSTURE_GAIN = 2.0
"""How hard spare joints drift home for each metre moved. Too large and the elbow swings."""
TURN_WEIGHT_M = 0.005
"""With fewer than six joints, the miss that is as bad as one radian. Too large gives position away."""


@dataclass(frozen=True, eq=False)
class Solution:
    """Joints (N, joints) for a path, and how far each waypoint is missed."""

    joints_rad: Floats
    residuals_m: Floats
    residuals_rad: Floats


class Kinematics:
    """Joints are in the profile's order. Not thread-safe: Pinocchio computes into one buffer."""

    def __init__(self, robot: Robot) -> None:
        self.chain = Chain(robot)
        self._model = self.chain.model
        self._data = self._model.createData()
        self._tool = self._model.getFrameId(robot.tool_frame, pin.BODY)
        self._home = np.array(robot.home_rad)
        count = len(robot.joints)
        self._damping = DAMPING * np.eye(min(count, 6))
        self._weights = np.repeat([1.0, TURN_WEIGHT_M], 3) * 10 if count < 6 else None
        joints = [robot.description.joints[name] for name in robot.joints]
        self._continuous = [i for i, joint in enumerate(joints) if joint.kind == "continuous"]
        self.lower_rad: Floats = np.array([joint.lower for joint in joints])
        self.upper_rad: Floats = np.array([joint.upper for joint in joints])
        speeds = [joint.speed if joint.speed > 0 else math.inf for joint in joints]
        self.speed_rad_s: Floats = np.minimum(speeds, robot.limits.joint_speed_rad_s or math.inf)

    def tool_pose(self, joints_rad: Floats) -> Pose:
        placement = self._place(joints_rad)
        return Pose.from_matrix(placement.translation, placement.rotation)

    def tool_positions(self, joints_rad: Floats) -> Floats:
        """(N, 3) for (N, joints)."""
        positions_m = np.empty((len(joints_rad), 3))
        for i, row in enumerate(joints_rad):
            positions_m[i] = self._place(row).translation
        return positions_m

    def unwrapped(self, start_rad: Floats, joints_rad: Floats) -> Floats:
        """(N, joints) in which each continuous joint takes the short way from one row to the next."""
        if not self._continuous:
            return joints_rad
        path = np.concatenate((start_rad[None], joints_rad))
        path[:, self._continuous] = np.unwrap(path[:, self._continuous], axis=0)
        return path[1:]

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
                error[3:] = pin.log3(rotation.dot(here.rotation.T))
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
        chain, frame = self.chain, pin.LOCAL_WORLD_ALIGNED
        jacobian = pin.computeFrameJacobian(self._model, self._data, chain.values(joints), self._tool, frame)
        if not chain.is_plain:
            jacobian = jacobian.reshape(6, -1) @ chain.coupling
        step: Floats  # `dot` costs half as much as @ on matrices this small
        if self._weights is not None:
            rows = jacobian.reshape(6, -1).T * self._weights
            step = dposv(rows @ rows.T + self._damping, rows @ (error * self._weights))[1]
        elif len(joints) == 6 or not moved_m:
            step = dposv(jacobian.dot(jacobian.T) + self._damping, error)[1].dot(jacobian)
        else:
            home = self.unwrapped(joints, self._home[None])[0] if self._continuous else self._home
            drift = (home - joints) * (POSTURE_GAIN * moved_m)
            weights = dposv(jacobian.dot(jacobian.T) + self._damping, error - jacobian.dot(drift))[1]
            step = weights.dot(jacobian) + drift
        return step

    def _place(self, joints_rad: Floats) -> pin.SE3:
        pin.forwardKinematics(self._model, self._data, self.chain.values(joints_rad))
        return pin.updateFramePlacement(self._model, self._data, self._tool)
