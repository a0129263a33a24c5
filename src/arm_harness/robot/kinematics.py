"""Forward and inverse kinematics of the profile's joints, by Pinocchio."""

import math
from dataclasses import dataclass

import numpy as np
import pinocchio as pin
from scipy.linalg.lapack import dposv

from arm_harness.errors import BadInput
from arm_harness.geometry import Floats, Pose, quat_matrix
from arm_harness.robot.chain import Chain
from arm_harness.robot.profile import Robot

TOLERANCE_M = 1e-4
TOLERANCE_RAD = 1e-3
MAX_ITERATIONS = 20
DAMPING = 1e-6
"""Too large slows convergence; too small makes steps jump near a singularity."""
POSTURE_GAIN = 2.0
"""How hard spare joints drift home for each metre moved. Too large and the elbow swings."""
MISS_WEIGHTS = np.array([10.0, 10.0, 10.0, 0.05, 0.05, 0.005])
"""With fewer than six joints: of the miss in position, of the tilt about the tool's x and y, and of the turn
about its z. Each group is given up for the one before it. Weights too alike give some of each away."""
SETTLED_RAD = 1e-6
"""With fewer than six joints, a step this small means that the tool is as near as it can get."""


@dataclass(frozen=True, eq=False)
class Solution:
    """Joints (N, joints) for a path, and how far each waypoint is missed."""

    joints_rad: Floats
    residuals_m: Floats
    residuals_rad: Floats


class Kinematics:
    """Joints are in the profile's order. Not thread-safe: Pinocchio computes into one buffer."""

    def __init__(self, robot: Robot) -> None:
        if len(robot.by_arm) > 1:
            raise BadInput(f"this needs a robot with one arm, and {robot.name} has {', '.join(robot.by_arm)}")
        self.chain = Chain(robot)
        self._model = self.chain.model
        self._data = self._model.createData()
        self._tool = self._model.getFrameId(robot.tool_frame, pin.BODY)
        self._home = np.array(robot.home_rad)
        count = len(robot.joints)
        self._damping = DAMPING * np.eye(min(count, 6))
        joints = [robot.description.joints[name] for name in robot.joints]
        self._continuous = [i for i, joint in enumerate(joints) if joint.kind == "continuous"]
        self.lower_rad: Floats = np.array([joint.lower for joint in joints])
        self.upper_rad: Floats = np.array([joint.upper for joint in joints])
        speeds = [joint.speed if joint.speed > 0 else math.inf for joint in joints]
        self.speed_rad_s: Floats = np.minimum(speeds, robot.limits.joint_speed_rad_s or math.inf)

    def tool_pose(self, joints_rad: Floats) -> Pose:
        placement = self._place(joints_rad)
        return Pose.from_matrix(placement.translation, placement.rotation)

    def tool_poses(self, joints_rad: Floats) -> tuple[Floats, Floats]:
        """(N, 3) positions and (N, 4) quaternions for (N, joints)."""
        poses = [self.tool_pose(row) for row in joints_rad]
        return np.array([pose.position_m for pose in poses]), np.array([pose.quat for pose in poses])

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
                if len(joints) >= 6:
                    step = self._step(joints, error, moved_m=0.0 if iteration else min(off_m, 0.02))
                else:
                    step = self._step_short_of_joints(joints, error[:3], here.rotation, rotation)
                    if np.abs(step).max() < SETTLED_RAD:
                        break
                joints = joints + step
                here = self._place(joints)
            solved[i] = joints
            residuals[i] = off_m, off_rad
        return Solution(solved, residuals[:, 0], residuals[:, 1])

    def _step(self, joints: Floats, error: Floats, moved_m: float) -> Floats:
        """Spare joints drift home, by as much as the tool has `moved_m`."""
        jacobian = self._jacobian(joints)
        damped = jacobian.dot(jacobian.T) + self._damping  # `dot` costs half as much as @ at this size
        if len(joints) == 6 or not moved_m:
            return np.asarray(_solved(damped, error).dot(jacobian))
        home = self.unwrapped(joints, self._home[None])[0] if self._continuous else self._home
        drift = (home - joints) * (POSTURE_GAIN * moved_m)
        step: Floats = _solved(damped, error - jacobian.dot(drift)).dot(jacobian) + drift
        return step

    def _step_short_of_joints(self, joints: Floats, miss_m: Floats, here: Floats, wanted: Floats) -> Floats:
        """Position comes first, then where the tool points, and last its turn about that direction.

        `here` and `wanted` are rotation matrices. Turns are worked out along the tool's own axes.
        """
        jacobian = self._jacobian(joints)
        rows = np.vstack([jacobian[:3], here.T @ jacobian[3:]]) * MISS_WEIGHTS[:, None]
        turn = here.T @ wanted
        pointing_x, pointing_y, _ = turn[:, 2]
        misses = np.array([*miss_m, -pointing_y, pointing_x, pin.log3(turn)[2]]) * MISS_WEIGHTS
        return _solved(rows.T @ rows + self._damping, rows.T @ misses)

    def _jacobian(self, joints: Floats) -> Floats:
        """(6, joints), along the base's axes."""
        values, frame = self.chain.values(joints), pin.LOCAL_WORLD_ALIGNED
        jacobian: Floats = pin.computeFrameJacobian(self._model, self._data, values, self._tool, frame)
        jacobian = jacobian.reshape(6, -1)
        return jacobian if self.chain.is_plain else jacobian @ self.chain.coupling

    def _place(self, joints_rad: Floats) -> pin.SE3:
        pin.forwardKinematics(self._model, self._data, self.chain.values(joints_rad))
        return pin.updateFramePlacement(self._model, self._data, self._tool)


def _solved(positive_definite: Floats, right_side: Floats) -> Floats:
    solution: Floats = dposv(positive_definite, right_side)[1]
    return solution
