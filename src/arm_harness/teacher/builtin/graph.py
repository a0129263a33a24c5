"""The decision graph that the built-in teacher leaves for the rest of a grasp or a placement."""

import math

from arm_harness.brief import Brief
from arm_harness.control.primitives import Grip
from arm_harness.teacher.builtin.aim import Aim
from arm_harness.teacher.builtin.judge import TOO_DEEP_M
from arm_harness.teacher.replies import Guard, Node, Signal

BOX = 0.85
"""Guards are boxes and tolerances are circles, so the box is drawn a little inside."""
ARRIVED_M = 0.004


def stage_graph(brief: Brief, aim: Aim) -> tuple[Node, ...]:
    """Let the student come down in line, and let it work the gripper once there. If it dithers, do that."""
    x_m, y_m, z_m = aim.target_m.tolist()
    half_m, open_m = BOX * aim.tolerance_m, brief.open_width_m
    in_line = [_guard("end_x_m", x_m - half_m, x_m + half_m), _guard("end_y_m", y_m - half_m, y_m + half_m)]
    if aim.yaw_tolerance_rad < math.pi:
        turn_rad = aim.yaw_tolerance_rad
        in_line.append(_guard("end_yaw_rad", aim.yaw_rad - turn_rad, aim.yaw_rad + turn_rad))
    shut, apart = _guard("end_width_m", 0.0, 0.0), _guard("end_width_m", open_m, open_m)
    as_it_is, switched = (shut, apart) if aim.holding else (apart, shut)
    deepest_m = z_m - TOO_DEEP_M
    above, there = _guard("tool_z_m", z_m + ARRIVED_M, 1.0), _guard("tool_z_m", deepest_m, z_m + ARRIVED_M)
    ends_low = _guard("end_z_m", deepest_m, z_m + aim.engage_m + 0.01)
    ends_there = _guard("end_z_m", deepest_m, z_m + 0.7 * aim.slack_m)
    return (
        Node("descend", guards=(*in_line, ends_low, as_it_is, above)),
        Node("grip", guards=(*in_line, ends_there, switched)),
        Node(
            "prompt",
            guards=(*in_line, as_it_is, there),
            action=(Grip(open_m if aim.holding else 0.0, aim.arm),),
        ),
    )


def _guard(signal: Signal, low: float, high: float) -> Guard:
    return Guard(signal, round(low, 4), round(high, 4))
