"""Whether a proposed chunk serves an aim."""

import math
from dataclasses import dataclass

import numpy as np

from arm_harness.core.chunk import Chunk
from arm_harness.core.geometry import Floats, Pose, quat_yaws, wrap
from arm_harness.tabletop.teacher.aim import Aim
from arm_harness.tabletop.teacher.obstacles import first_touch

TOO_DEEP_M = 0.009
SWEEP_MARGIN_M = 0.04
"""This far below the safe height, the tool is among the objects."""
PROGRESS_M_PER_STEP = 0.001


@dataclass(frozen=True)
class Objection:
    """`step` is the first waypoint at fault, or 0 when the chunk is wrong as a whole."""

    step: int
    reason: str


def object_to(chunk: Chunk, aim: Aim, start: Pose, closed: bool, open_width_m: float) -> Objection | None:
    """`closed` says whether the gripper is commanded shut at the `start`."""
    if chunk.done and not (aim.last and chunk.positions_m[-1, 2] > aim.target_m[2] - aim.slack_m):
        return Objection(0, "it ends the task before the goal is reached")
    path_m = np.vstack([start.position_m, chunk.positions_m])
    touch = first_touch(aim.obstacles, path_m, np.append(start.yaw_rad, quat_yaws(chunk.quats)))
    if touch:
        return Objection(0, f"the hand would hit {touch}")
    asides_m = np.linalg.norm(chunk.positions_m[:, :2] - aim.target_m[:2], axis=1)
    heights_m = chunk.positions_m[:, 2] - aim.target_m[2]
    turns_rad = quat_yaws(chunk.quats) - aim.yaw_rad
    start_m = start.position_m
    far = math.dist(start_m[:2], aim.target_m[:2]) > 0.03
    acted = False
    for step, (aside_m, height_m) in enumerate(zip(asides_m.tolist(), heights_m.tolist(), strict=True)):
        position_m = chunk.positions_m[step]
        aligned = aside_m <= aim.tolerance_m and abs(wrap(turns_rad[step])) <= aim.yaw_tolerance_rad
        where = (
            f"{aside_m * 1000:.0f} mm beside and {height_m * 1000:.0f} mm above where {aim.subject} needs it"
        )
        shut = bool(chunk.widths_m[step] < open_width_m / 2)
        if shut != aim.holding and not acted:
            if aim.last or aim.must_open or not aligned or height_m > aim.slack_m:
                return Objection(step, f"the gripper {'closes' if shut else 'opens'} {where}")
            acted = True
        elif acted and shut == aim.holding:
            return Objection(step, "the gripper goes back on its move")
        descending = position_m[2] < start_m[2] - 0.002
        if descending and not aim.last and height_m < -TOO_DEEP_M and not acted:
            return Objection(step, f"it presses down, {where}")
        if descending and not aligned and not acted and height_m < aim.engage_m + 0.002:
            return Objection(step, f"it comes down {where}")
        if (
            far
            and position_m[2] < aim.safe_z_m - SWEEP_MARGIN_M
            and math.dist(position_m[:2], start_m[:2]) > 0.02
        ):
            return Objection(step, "it sweeps sideways among the objects")
    before_m, after_m = _way_to_go(aim, start_m), _way_to_go(aim, chunk.positions_m[-1])
    opens_again = closed and not aim.holding and not shut
    if (
        acted
        or opens_again
        or before_m - after_m >= min(PROGRESS_M_PER_STEP * chunk.steps, before_m / 3 + 0.001)
    ):
        return None
    return Objection(0, f"it makes no progress, ending {where}")


def _way_to_go(aim: Aim, tool_m: Floats) -> float:
    """The length of a way up, across and down to the target, not counting what is within tolerance."""
    aside_m = max(aim.across_m(tool_m) - aim.tolerance_m, 0.0)
    over_m = min(3 * aside_m, aim.safe_z_m - 0.02 - aim.target_m[2]) if aside_m else 0.0
    over_m = max(over_m, 0.0)
    return float(aside_m + abs(tool_m[2] - aim.target_m[2] - over_m) + over_m)
