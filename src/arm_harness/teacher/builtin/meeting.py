"""Where two arms meet to pass a long thing from hand to hand, and which end each takes."""

import math

import numpy as np

from arm_harness.brief import Brief, Goal, Placement, Thing
from arm_harness.geometry import Floats, Pose, wrap

TIP_M = 0.025
"""A hand grips this far from the end."""
HANDS_APART_M = 0.2
"""A waiting hand keeps this far from the other, which leaves it outside the thing's far end."""


def long_axis(thing: Thing, at: Placement) -> Floats:
    """Level, and of unit length."""
    heading_rad = at.yaw_rad if thing.size_m[0] >= thing.size_m[1] else at.yaw_rad + math.pi / 2
    return np.array([math.cos(heading_rad), math.sin(heading_rad), 0.0])


def is_long(thing: Thing) -> bool:
    return max(thing.size_m[:2]) > 2 * min(thing.size_m[:2])


def nearest_part_m(thing: Thing, at: Placement, tool_m: Floats) -> Floats:
    """The thing's centre or, if it is long, the point along it that is nearest to the tool."""
    if not is_long(thing):
        return at.position_m
    axis, half_m = long_axis(thing, at), max(thing.size_m[:2]) / 2 - TIP_M
    nearest_m: Floats = at.position_m + axis * np.clip((tool_m - at.position_m) @ axis, -half_m, half_m)
    return nearest_m


class Meeting:
    """In the middle of where both arms reach, with the thing pointing from the giver to the taker."""

    def __init__(self, brief: Brief, goal: Goal, z_m: float) -> None:
        self._thing = brief.thing(goal.thing)
        lows_m, highs_m = np.array(
            [(brief.reach(arm).low_m, brief.reach(arm).high_m) for arm in goal.arms]
        ).swapaxes(0, 1)
        across_m = np.diff(lows_m + highs_m, axis=0)[0, :2]
        self._onwards = np.append(across_m / max(math.hypot(*across_m), 1e-9), 0.0)
        self._grip_m = max(max(self._thing.size_m[:2]) / 2 - TIP_M, 0.0)
        middle_m = (lows_m.max(axis=0) + highs_m.min(axis=0)) / 2
        self.giver_m: Floats = np.append(middle_m[:2], z_m) - self._grip_m * self._onwards

    def heading_rad(self, tool: Pose) -> float:
        return _along(self._onwards, tool)

    def end(self, at: Placement, tool: Pose, *, of_giver: bool) -> tuple[Floats, float, Floats]:
        """Where that hand grips, at which heading, and the direction along the thing."""
        axis = long_axis(self._thing, at)
        outwards = axis if (axis @ self._onwards < 0) == of_giver else -axis
        return at.position_m + self._grip_m * outwards, _along(axis, tool), axis

    def out_of_the_way_m(self, taker_m: Floats, giver_goes_m: Floats) -> Floats | None:
        """Where the taker should wait while the giver goes there and on to meet it, if it is too near."""
        furthest_m = max(giver_goes_m @ self._onwards, self.giver_m @ self._onwards)
        short_m = furthest_m + HANDS_APART_M - taker_m @ self._onwards
        if short_m <= 0:
            return None
        away_m: Floats = taker_m + (short_m + 0.03) * self._onwards
        return np.append(away_m[:2], self.giver_m[2] + 0.06)


def _along(direction: Floats, tool: Pose) -> float:
    """Of the two headings along this line, the one nearer to the tool's."""
    return tool.yaw_rad + wrap(math.atan2(direction[1], direction[0]) - tool.yaw_rad, math.pi)
