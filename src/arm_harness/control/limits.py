"""The limit gate. Every chunk passes it before anything moves, whoever asked."""

from collections.abc import Sequence

import numpy as np

from arm_harness.control.chunk import MAX_CHUNK_STEPS, TICK_S, Chunk, Refusal
from arm_harness.control.kinematics import Kinematics, Solution
from arm_harness.control.robot import Robot
from arm_harness.geometry import Floats

SLACK = 1e-6
"""A value on its bound passes despite rounding."""


class LimitGate:
    """Each check returns the first violation, or None."""

    def __init__(self, robot: Robot, kinematics: Kinematics) -> None:
        self._robot = robot
        self._kinematics = kinematics
        limits = robot.limits
        self._low_m = np.array(limits.workspace_low_m)
        self._high_m = np.array(limits.workspace_high_m)
        self._positions = [f"{name} position (rad)" for name in robot.joints]
        self._speeds = [f"{name} speed (rad/s)" for name in robot.joints]
        self._accelerations = [f"{name} acceleration (rad/s2)" for name in robot.joints]

    def check_form(self, chunk: Chunk) -> Refusal | None:
        """Length, shapes, finiteness and the gripper's range."""
        steps = chunk.steps
        if not 1 <= steps <= MAX_CHUNK_STEPS:
            return Refusal(0, "chunk length", steps, MAX_CHUNK_STEPS if steps else 1)
        arrays = [("position", chunk.positions_m, 3), ("orientation", chunk.quats, 4)]
        arrays.append(("gripper width", chunk.widths_m.reshape(steps, -1), 1))
        if chunk.joints_rad.size:
            arrays.append(("joint position", chunk.joints_rad, len(self._robot.joints)))
        for name, values, columns in arrays:
            if values.shape != (steps, columns):
                return Refusal(0, f"number of {name} values", values.size, steps * columns)
            if not np.isfinite(values).all():
                row, column = np.argwhere(~np.isfinite(values))[0]
                return Refusal(int(row), f"{name} (must be finite)", float(values[row, column]), np.inf)
        widest_m = self._robot.gripper.open_width_m
        norms = np.sqrt((chunk.quats**2).sum(axis=1))
        return _outside(["gripper width (m)"], chunk.widths_m, 0.0, widest_m) or _outside(
            ["quaternion length"], norms, 0.999, 1.001
        )

    def check_tool(self, start_m: Floats, positions_m: Floats) -> Refusal | None:
        """Table, workspace and tool speed."""
        limits = self._robot.limits
        refusal = _outside(
            ["height above the table (m)"], positions_m[:, 2], limits.table_clearance_m, np.inf
        ) or _outside(["tool x (m)", "tool y (m)", "tool z (m)"], positions_m, self._low_m, self._high_m)
        if refusal:
            return refusal
        moves_m = positions_m - np.concatenate((start_m[None], positions_m[:-1]))
        speeds = np.sqrt((moves_m**2).sum(axis=1)) / TICK_S
        return _outside(["tool speed (m/s)"], speeds, 0.0, limits.tool_speed_m_s)

    def check_solution(self, solution: Solution) -> Refusal | None:
        limits = self._robot.limits
        return _outside(["IK residual (m)"], solution.residuals_m, 0.0, limits.ik_residual_m) or _outside(
            ["IK residual (rad)"], solution.residuals_rad, 0.0, limits.ik_residual_rad
        )

    def check_joints(self, before_rad: Floats, joints_rad: Floats) -> Refusal | None:
        """Position, speed and acceleration of waypoints that follow the two rows of `before_rad`."""
        kinematics = self._kinematics
        path = np.concatenate((before_rad, joints_rad))
        speeds = (path[1:] - path[:-1]) / TICK_S
        accelerations = (speeds[1:] - speeds[:-1]) / TICK_S
        hardest = self._robot.limits.joint_acceleration_rad_s2
        return (
            _outside(self._positions, joints_rad, kinematics.lower_rad, kinematics.upper_rad)
            or _outside(self._speeds, speeds[1:], -kinematics.speed_rad_s, kinematics.speed_rad_s)
            or _outside(self._accelerations, accelerations, -hardest, hardest)
        )


def _outside(
    names: Sequence[str], values: Floats, low: Floats | float, high: Floats | float
) -> Refusal | None:
    values = values.reshape(len(values), len(names))
    inside = (values >= low - SLACK) & (values <= high + SLACK)
    if inside.all():
        return None
    row, column = np.argwhere(~inside)[0]
    value = float(values[row, column])
    lowest, highest = (float(np.broadcast_to(bound, len(names))[column]) for bound in (low, high))
    return Refusal(int(row), names[column], value, lowest if value < lowest else highest)
