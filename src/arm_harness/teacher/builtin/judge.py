"""Whether a proposed chunk serves an aim."""

import math
from dataclasses import dataclass

import numpy as np

from arm_harness.control.chunk import Chunk, ToolPath
from arm_harness.geometry import Floats, Pose, quat_yaws, wrap
from arm_harness.observation import ArmState
from arm_harness.teacher.builtin.aim import Aim
from arm_harness.teacher.builtin.obstacles import first_touch

TOO_DEEP_M = 0.009
SWEEP_MARGIN_M = 0.04
"""This far below the safe height, the tool is among the objects."""
PROGRESS_M_PER_STEP = 0.001
STILL_M = 0.005


@dataclass(frozen=True)
class Objection:
    """`step` is the first waypoint at fault, or 0 when the chunk is wrong as a whole."""

    step: int
    reason: str


def object_to(chunk: Chunk, aim: Aim, start: Pose, *, closed: bool, open_width_m: float) -> Objection | None:
    """`chunk` has the path of the aim's arm alone. `closed` is whether it is told to be shut at first."""
    if chunk.done and not (aim.last and chunk.positions_m[-1, 2] > aim.target_m[2] - aim.slack_m):
        return Objection(0, "it ends the task before the goal is reached")
    path_m = np.vstack([start.position_m, chunk.positions_m])
    touch = first_touch(aim.obstacles, path_m, np.append(start.yaw_rad, quat_yaws(chunk.quats)))
    if touch:
        return Objection(0, f"the hand would hit {touch}")
    shut = chunk.widths_m < open_width_m / 2
    objection = _faulty_waypoint(chunk, shut.tolist(), aim, start.position_m)
    works_gripper = bool((shut != aim.holding).any())
    opens_again = closed and not aim.holding and not shut[-1]
    if objection or works_gripper or opens_again:
        return objection
    end_m = chunk.positions_m[-1]
    before_m = _way_to_go(aim, start.position_m)
    needed_m = min(PROGRESS_M_PER_STEP * chunk.steps, before_m / 3 + 0.001)
    if before_m - _way_to_go(aim, end_m) >= needed_m:
        return None
    return Objection(0, f"it makes no progress, ending {_where(aim, end_m)}")


def out_of_turn(path: ToolPath, start: ArmState, open_width_m: float) -> Objection | None:
    """An arm whose turn it is not may move only while its hand is open, and may not work its gripper."""
    closed = start.width_m < open_width_m / 2
    switched = (path.widths_m < open_width_m / 2) != closed
    if switched.any():
        return Objection(0, f"the {path.name} gripper {'opens' if closed else 'closes'} out of turn")
    if closed and np.linalg.norm(path.positions_m - start.tool.position_m, axis=1).max() > STILL_M:
        return Objection(0, f"the {path.name} arm moves out of turn, with its hand shut")
    return None


def _faulty_waypoint(chunk: Chunk, shut: list[bool], aim: Aim, start_m: Floats) -> Objection | None:
    turns_rad = quat_yaws(chunk.quats) - aim.yaw_rad
    starts_far = math.dist(start_m[:2], aim.target_m[:2]) > 0.03
    gripper_has_moved = False
    for step, position_m in enumerate(chunk.positions_m):
        height_m = position_m[2] - aim.target_m[2]
        in_line = math.dist(position_m[:2], aim.target_m[:2]) <= aim.tolerance_m
        aligned = in_line and abs(wrap(turns_rad[step])) <= aim.yaw_tolerance_rad
        if shut[step] != aim.holding and not gripper_has_moved:
            if not aim.works_gripper or aim.must_open or not aligned or height_m > aim.slack_m:
                verb = "closes" if shut[step] else "opens"
                return Objection(step, f"the gripper {verb} {_where(aim, position_m)}")
            gripper_has_moved = True
        elif gripper_has_moved and shut[step] == aim.holding:
            return Objection(step, "the gripper goes back on its move")
        descending = position_m[2] < start_m[2] - 0.002 and not gripper_has_moved
        if descending and not aim.last and height_m < -TOO_DEEP_M:
            return Objection(step, f"it presses down, {_where(aim, position_m)}")
        if descending and not aligned and height_m < aim.engage_m + 0.002:
            return Objection(step, f"it comes down {_where(aim, position_m)}")
        is_low = position_m[2] < aim.safe_z_m - SWEEP_MARGIN_M
        if starts_far and is_low and math.dist(position_m[:2], start_m[:2]) > 0.02:
            return Objection(step, "it sweeps sideways among the objects")
    return None


def _where(aim: Aim, tool_m: Floats) -> str:
    aside_mm = 1000 * math.dist(tool_m[:2], aim.target_m[:2])
    above_mm = 1000 * (tool_m[2] - aim.target_m[2])
    return f"{aside_mm:.0f} mm beside and {above_mm:.0f} mm above where {aim.subject} needs it"


def _way_to_go(aim: Aim, tool_m: Floats) -> float:
    """The length of a way up, across and down to the target, not counting what is within tolerance."""
    aside_m = max(aim.across_m(tool_m) - aim.tolerance_m, 0.0)
    over_m = min(3 * aside_m, aim.safe_z_m - 0.02 - aim.target_m[2]) if aside_m else 0.0
    over_m = max(over_m, 0.0)
    return float(aside_m + abs(tool_m[2] - aim.target_m[2] - over_m) + over_m)
