"""Sets a correction as the teacher gave it against what ran of it."""

import math
from collections.abc import Sequence

import numpy as np

from arm_harness.control.chunk import ToolPath
from arm_harness.control.primitives import Grip, Motion, MoveBy, MoveTo, RotateDown
from arm_harness.geometry import Floats, Pose, wrap
from arm_harness.harness.events import Command
from arm_harness.observation import ArmState
from arm_harness.teacher.replies import Verdict
from arm_harness.views.terms import counted, of_arm

NEAR_M = 0.005
NEAR_RAD = 0.1


def shortfall(verdict: Verdict, start: Sequence[ArmState], commands: Sequence[Command]) -> str:
    """What is missing from the commands that ran from `start`. Empty if they reach the correction's end."""
    steps = sum(command.chunk.steps for command in commands)
    if not steps:
        return "none of the correction ran"
    if verdict.correction_rows:
        asked = len(verdict.correction_rows)
        return f"only {steps} of the correction's {asked} steps ran" if steps < asked else ""
    last, cut_steps = commands[-1].chunk, commands[-1].cut_steps
    missing = [
        of_arm(arm.name, text)
        for arm, path in zip(start, last.paths, strict=False)
        for text in _missing([each for each in verdict.correction if each.arm == arm.name], arm.tool, path)
    ]
    if not (missing or cut_steps):
        return ""
    ran = f"{steps} of its {steps + cut_steps} steps" if cut_steps else counted(steps, "step")
    return ", ".join([f"the correction stopped after {ran}", *missing])


def _missing(motions: Sequence[Motion], start: Pose, last: ToolPath) -> list[str]:
    """By geometry, which also finds a cut by a budget or a stop, and one in a recording of 0.1.0."""
    position_m, yaw_rad, width_m = _aim(motions, start)
    left_m = math.dist(position_m, last.positions_m[-1])
    left_rad = abs(wrap(yaw_rad - last.end.yaw_rad, math.tau))
    missing = []
    if left_m > NEAR_M:
        missing.append(f"{left_m * 100:.1f} cm short of its end")
    if left_rad > NEAR_RAD:
        missing.append(f"with {math.degrees(left_rad):.0f} degrees left to turn")
    if width_m is not None and abs(width_m - last.widths_m[-1]) > NEAR_M:
        missing.append("before its grip")
    return missing


def _aim(motions: Sequence[Motion], start: Pose) -> tuple[Floats, float, float | None]:
    """Where the motions leave the tool: its position, its heading and, if they grip, its width."""
    position_m, yaw_rad, width_m = start.position_m, start.yaw_rad, None
    for motion in motions:
        if isinstance(motion, MoveTo):
            position_m = np.array([motion.x_m, motion.y_m, motion.z_m])
        elif isinstance(motion, MoveBy):
            position_m = position_m + np.array([motion.dx_m, motion.dy_m, motion.dz_m])
            yaw_rad += motion.dyaw_rad
        elif isinstance(motion, Grip):
            width_m = motion.width_m
        if isinstance(motion, MoveTo | RotateDown) and motion.yaw_rad is not None:
            yaw_rad = motion.yaw_rad
    return position_m, yaw_rad, width_m
