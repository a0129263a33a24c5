"""The limit gate. Every chunk passes it before anything moves, whoever asked."""

from dataclasses import dataclass

import numpy as np

from arm_harness.control.chunk import MAX_CHUNK_STEPS, TICK_S, Refusal, ToolPath
from arm_harness.geometry import Floats
from arm_harness.observation import ArmState
from arm_harness.robot.kinematics import Kinematics, Solution
from arm_harness.robot.profile import Robot

SLACK = 1e-6
"""A value on its bound passes despite rounding."""
GRACE_RAD = 0.02
GRACE_M = 0.005
"""An arm that already stands this far past a limit may still move, though no further out."""


@dataclass(frozen=True)
class _Bound:
    quantity: str
    low: float
    high: float
    grace: float = 0.0


class _Bounds:
    """One bound for each column of a table that has a row for each waypoint."""

    def __init__(self, *bounds: _Bound) -> None:
        self._bounds = bounds
        self._low = np.array([bound.low for bound in bounds])
        self._high = np.array([bound.high for bound in bounds])
        self._grace = np.array([bound.grace for bound in bounds])

    def check(self, *parts: Floats, start: Floats | None = None) -> Refusal | None:
        """`start` holds the present values of the first columns."""
        low, high = self._low.copy(), self._high.copy()
        if start is not None:
            first = slice(len(start))
            excused = (start >= (low - self._grace)[first]) & (start <= (high + self._grace)[first])
            np.minimum(low[first], start, out=low[first], where=excused)
            np.maximum(high[first], start, out=high[first], where=excused)
        values = np.concatenate(parts, axis=1)
        inside = (values >= low - SLACK) & (values <= high + SLACK)  # so that NaN is outside
        if inside.all():
            return None
        row, column = np.argwhere(~inside)[0]
        value, bound = float(values[row, column]), self._bounds[column]
        broken = bound.low if value < bound.low else bound.high
        return Refusal(waypoint=int(row), quantity=bound.quantity, value=value, bound=float(broken))


class LimitGate:
    """For one arm. Each check returns its earliest violation, or None. Distances are `Clearance`'s."""

    def __init__(self, robot: Robot, kinematics: Kinematics) -> None:
        limits = robot.limits
        self._limits = limits
        self._joint_speeds = kinematics.speed_rad_s
        self._form = _Bounds(
            _Bound("gripper width (m)", low=0.0, high=robot.gripper.open_width_m),
            _Bound("quaternion length", low=0.999, high=1.001),
        )
        least_height_m = -np.inf if limits.table_top_m is None else limits.table_clearance_m
        workspace = zip("xyz", limits.workspace_low_m, limits.workspace_high_m, strict=True)
        self._tool = _Bounds(
            _Bound("height above the table (m)", low=least_height_m, high=np.inf, grace=GRACE_M),
            *(_Bound(f"tool {axis} (m)", low, high, grace=GRACE_M) for axis, low, high in workspace),
            _Bound("tool speed (m/s)", low=0.0, high=limits.tool_speed_m_s),
        )
        self._residuals = _Bounds(
            _Bound("IK residual (m)", low=0.0, high=limits.ik_residual_m),
            _Bound("IK residual (rad)", low=0.0, high=limits.ik_residual_rad),
        )
        self._joints = _Bounds(*_joint_bounds(robot, kinematics))

    def check_form(self, path: ToolPath, steps: int) -> Refusal | None:
        """Length, shapes, finiteness and the gripper's range."""
        if not 1 <= steps <= MAX_CHUNK_STEPS:
            return Refusal(0, "chunk length", value=steps, bound=MAX_CHUNK_STEPS if steps else 1)
        widths_m = path.widths_m.reshape(steps, -1)
        arrays = [("position", path.positions_m, 3), ("orientation", path.quats, 4)]
        arrays.append(("gripper width", widths_m, 1))
        if path.joints_rad.size:
            arrays.append(("joint position", path.joints_rad, len(self._joint_speeds)))
        for name, values, columns in arrays:
            if values.shape != (steps, columns):
                return Refusal(0, f"number of {name} values", value=values.size, bound=steps * columns)
            if not np.isfinite(values).all():
                row, column = np.argwhere(~np.isfinite(values))[0]
                value = float(values[row, column])
                return Refusal(int(row), f"{name} (must be finite)", value=value, bound=np.inf)
        return self._form.check(widths_m, _lengths(path.quats))

    def check_tool(self, start_m: Floats, positions_m: Floats) -> Refusal | None:
        """Table, workspace and tool speed."""
        path_m = np.concatenate((start_m[None], positions_m))
        heights_m = path_m[:, 2:] - (self._limits.table_top_m or 0.0)
        places_m = np.concatenate((heights_m, path_m), axis=1)
        return self._tool.check(places_m[1:], _lengths(_rates(path_m)), start=places_m[0])

    def check_solution(self, solution: Solution) -> Refusal | None:
        return self._residuals.check(solution.residuals_m[:, None], solution.residuals_rad[:, None])

    def check_joints(self, before_rad: Floats, joints_rad: Floats) -> Refusal | None:
        """Position, speed and acceleration of waypoints that follow the two rows of `before_rad`."""
        speeds = _rates(np.concatenate((before_rad, joints_rad)))
        return self._joints.check(joints_rad, speeds[1:], _rates(speeds), start=before_rad[1])

    def strain(self, start: ArmState, positions_m: Floats, joints_rad: Floats) -> Floats:
        """For each step, how many times slower it must be to keep its speed and acceleration limits.

        The seam with the chunk before is left out, since the planner eases it.
        """
        tool_speeds = _lengths(_rates(np.concatenate((start.tool.position_m[None], positions_m))))
        speeds = _rates(np.concatenate((start.joints_rad[None], joints_rad)))
        accelerations = _rates(np.concatenate((speeds[:1], speeds)))
        ratios = (
            (tool_speeds - SLACK) / self._limits.tool_speed_m_s,
            (np.abs(speeds) - SLACK) / self._joint_speeds,
            np.sqrt(np.abs(accelerations) / (self._limits.joint_acceleration_rad_s2 + SLACK)),
        )
        strain: Floats = np.concatenate(ratios, axis=1).max(axis=1)
        return strain


def _joint_bounds(robot: Robot, kinematics: Kinematics) -> list[_Bound]:
    """Every position, then every speed, then every acceleration."""
    positions, speeds, accelerations = [], [], []
    hardest = robot.limits.joint_acceleration_rad_s2
    for i, name in enumerate(robot.joints):
        slides = robot.description.joints[name].kind == "prismatic"
        unit, grace = ("m", GRACE_M) if slides else ("rad", GRACE_RAD)
        low, high, fastest = kinematics.lower_rad[i], kinematics.upper_rad[i], kinematics.speed_rad_s[i]
        positions.append(_Bound(f"{name} position ({unit})", low, high, grace=grace))
        speeds.append(_Bound(f"{name} speed ({unit}/s)", -fastest, fastest))
        accelerations.append(_Bound(f"{name} acceleration ({unit}/s2)", -hardest, hardest))
    return positions + speeds + accelerations


def _rates(rows: Floats) -> Floats:
    return (rows[1:] - rows[:-1]) / TICK_S


def _lengths(rows: Floats) -> Floats:
    """(N, 1). Unlike a sum of squares, this cannot overflow."""
    lengths: Floats = np.hypot.reduce(rows, axis=1, keepdims=True)
    return lengths
