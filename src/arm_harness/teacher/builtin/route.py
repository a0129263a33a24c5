"""The primitives that carry out an aim: up, across, down, grip."""

import math
from dataclasses import replace

from arm_harness.brief import Brief
from arm_harness.control.primitives import Grip, Motion, MoveTo
from arm_harness.geometry import Pose, wrap
from arm_harness.teacher.builtin.aim import Aim

ACROSS_M_S = 0.2
FAR_M = 0.05
"""From farther off, the tool travels at the safe height and looks again before it descends."""


def route(brief: Brief, aim: Aim, tool: Pose, *, closed: bool) -> list[Motion]:
    """`closed` says whether the gripper is commanded shut. Motions that would not move are left out."""
    return [replace(motion, arm=aim.arm) for motion in _motions(brief, aim, tool, closed=closed)]


def _motions(brief: Brief, aim: Aim, tool: Pose, *, closed: bool) -> list[Motion]:
    x_m, y_m, z_m = tool.position_m.tolist()
    goal_x_m, goal_y_m, goal_z_m = aim.target_m.tolist()
    aside_m = math.hypot(goal_x_m - x_m, goal_y_m - y_m)
    turn_rad = abs(wrap(aim.yaw_rad - tool.yaw_rad))
    aligned = aside_m < aim.tolerance_m / 2 and turn_rad < aim.yaw_tolerance_rad / 2
    arrived = aligned and abs(z_m - goal_z_m) < aim.slack_m / 2
    motions: list[Motion] = []
    if not aim.holding and (aim.must_open or (closed and not arrived)):
        motions.append(Grip(brief.open_width_m))
    elif aim.holding and not closed and not arrived:
        motions.append(Grip(0.0))
    if aim.last:
        return [*motions, MoveTo(x_m, y_m, goal_z_m + 0.005)]
    if not aligned:
        clear_z_m = aim.safe_z_m if aside_m > FAR_M else goal_z_m + aim.engage_m + 0.008
        # Open fingers that straddle the thing have room to shift by the tolerance without rising.
        beside = aside_m < aim.tolerance_m * 1.3 and not aim.holding
        if z_m < clear_z_m - (0.022 if aside_m > FAR_M else 0.006) and not beside:
            motions.append(MoveTo(x_m, y_m, clear_z_m))
        over_z_m = z_m if beside and z_m < clear_z_m else clear_z_m
        across_m_s = min(ACROSS_M_S, brief.speed_limit_m_s)
        corners_m = aim.corners_m(tool.position_m).tolist()
        motions += [MoveTo(x, y, over_z_m, aim.yaw_rad, speed_m_s=across_m_s) for x, y in corners_m]
        motions.append(MoveTo(goal_x_m, goal_y_m, over_z_m, aim.yaw_rad, speed_m_s=across_m_s))
        if aside_m > FAR_M:
            return motions
        z_m = over_z_m
    if abs(z_m - goal_z_m) > aim.slack_m / 3:
        motions.append(MoveTo(goal_x_m, goal_y_m, goal_z_m))
    return motions if aim.only_goes else [*motions, Grip(brief.open_width_m if aim.holding else 0.0)]
