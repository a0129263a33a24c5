"""The limit gate. Every chunk passes it before anything moves, whoever asked."""

from collections.abc import Iterable

import numpy as np

from arm_harness.core.chunk import MAX_CHUNK_STEPS, TICK_S, Chunk, Refusal
from arm_harness.core.geometry import Floats
from arm_harness.robot.kinematics import Kinematics, Solution
from arm_harness.robot.profile import Robot

SLACK = 1e-6
"""A value on its bound passes despite rounding."""


class _Bounds:
    """A name, a low and a high for each column of a table with one row a waypoint."""

    def __init__(self, *columns: Iterable[tuple[str, float, float]]) -> None:
        self._columns = [column for group in columns for column in group]
        self._low = np.array([low - SLACK for _, low, _ in self._columns])
        self._high = np.array([high + SLACK for _, _, high in self._columns])

    def check(self, *parts: Floats) -> Refusal | None:
        values = np.concatenate(parts, axis=1)
        inside = (values >= self._low) & (values <= self._high)  # so that NaN is outside
        if np.count_nonzero(inside) == inside.size:
            return None
        row, column = np.argwhere(~inside)[0]
        value, (name, low, high) = float(values[row, column]), self._columns[column]
        return Refusal(int(row), name, value, float(low if value < low else high))


class LimitGate:
    """Each check returns its earliest violation, or None. Distances between links are `Clearance`'s."""

    def __init__(self, robot: Robot, kinematics: Kinematics) -> None:
        limits, names = robot.limits, robot.joints
        self._joint_count = len(names)
        self._form = _Bounds(
            [("gripper width (m)", 0.0, robot.gripper.open_width_m), ("quaternion length", 0.999, 1.001)]
        )
        axes = ("tool x (m)", "tool y (m)", "tool z (m)")
        self._tool = _Bounds(
            [("height above the table (m)", limits.table_clearance_m, np.inf)],
            zip(axes, limits.workspace_low_m, limits.workspace_high_m, strict=True),
            [("tool speed (m/s)", 0.0, limits.tool_speed_m_s)],
        )
        self._residuals = _Bounds(
            [
                ("IK residual (m)", 0.0, limits.ik_residual_m),
                ("IK residual (rad)", 0.0, limits.ik_residual_rad),
            ]
        )
        units = ["m" if robot.description.joints[name].kind == "prismatic" else "rad" for name in names]
        hardest = np.full(len(names), limits.joint_acceleration_rad_s2)

        def each_joint(quantity: str, lows: Floats, highs: Floats) -> Iterable[tuple[str, float, float]]:
            labels = (f"{name} {quantity.format(unit)}" for name, unit in zip(names, units, strict=True))
            return zip(labels, lows, highs, strict=True)

        self._joints = _Bounds(
            each_joint("position ({})", kinematics.lower_rad, kinematics.upper_rad),
            each_joint("speed ({}/s)", -kinematics.speed_rad_s, kinematics.speed_rad_s),
            each_joint("acceleration ({}/s2)", -hardest, hardest),
        )

    def check_form(self, chunk: Chunk) -> Refusal | None:
        """Length, shapes, finiteness and the gripper's range."""
        steps = chunk.steps
        if not 1 <= steps <= MAX_CHUNK_STEPS:
            return Refusal(0, "chunk length", steps, MAX_CHUNK_STEPS if steps else 1)
        widths_m = chunk.widths_m.reshape(steps, -1)
        arrays = [("position", chunk.positions_m, 3), ("orientation", chunk.quats, 4)]
        arrays.append(("gripper width", widths_m, 1))
        if chunk.joints_rad.size:
            arrays.append(("joint position", chunk.joints_rad, self._joint_count))
        for name, values, columns in arrays:
            if values.shape != (steps, columns):
                return Refusal(0, f"number of {name} values", values.size, steps * columns)
            if np.count_nonzero(finite := np.isfinite(values)) < values.size:
                row, column = np.argwhere(~finite)[0]
                return Refusal(int(row), f"{name} (must be finite)", float(values[row, column]), np.inf)
        return self._form.check(widths_m, _lengths(chunk.quats))

    def check_tool(self, start_m: Floats, positions_m: Floats) -> Refusal | None:
        """Table, workspace and tool speed."""
        moves_m = positions_m - np.concatenate((start_m[None], positions_m[:-1]))
        return self._tool.check(positions_m[:, 2:], positions_m, _lengths(moves_m) / TICK_S)

    def check_solution(self, solution: Solution) -> Refusal | None:
        return self._residuals.check(solution.residuals_m[:, None], solution.residuals_rad[:, None])

    def check_joints(self, before_rad: Floats, joints_rad: Floats) -> Refusal | None:
        """Position, speed and acceleration of waypoints that follow the two rows of `before_rad`."""
        path = np.concatenate((before_rad, joints_rad))
        speeds = (path[1:] - path[:-1]) / TICK_S
        return self._joints.check(joints_rad, speeds[1:], (speeds[1:] - speeds[:-1]) / TICK_S)


def _lengths(rows: Floats) -> Floats:
    """(N, 1). Unlike a sum of squares, this cannot overflow."""
    lengths: Floats = np.hypot.reduce(rows, axis=1, keepdims=True)
    return lengths
