"""Keeps the hand off the things that must stay standing: whether a path touches one, and the way round."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import dijkstra

from arm_harness.brief import Brief, Placement, Thing
from arm_harness.geometry import Floats

HAND_M = np.array(
    [
        # Half the extent along the tool's x, then along its y, then the underside's height above the tool.
        (0.020, 0.052, -0.030),  # the fingers, and what they hold
        (0.028, 0.100, 0.037),  # the palm
        (0.048, 0.048, 0.103),  # the wrist
    ]
)
"""The largest shipped hand. A brief does not describe the hand, so a smaller one gets the same room."""
ROOM_M = 0.015
"""The way round leaves this much beside the hand. Too large closes gaps that the hand would fit."""
TOUCHING_M = 0.003
"""A path that leaves less than this is a fault. It covers the error of perception."""
PASSED_M = 0.003
"""A corner this near is behind the tool."""
_CORNERS = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])


@dataclass(frozen=True, eq=False)
class Obstacle:
    thing: Thing
    at: Placement

    @property
    def radius_m(self) -> float:
        x_m, y_m, _ = self.thing.size_m
        return x_m / 2 if self.thing.is_round else math.hypot(x_m, y_m) / 2

    @property
    def top_m(self) -> float:
        return self.thing.size_m[2]

    @property
    def has_toppled(self) -> bool:
        """Its centre is no higher than it would be lying down."""
        return not self.at.upright and self.at.position_m[2] < self.radius_m + 0.01

    def keep_out_m(self, tool_z_m: float) -> Floats:
        """Half the extents of the rectangle that the tool must stay out of, along its own x and y."""
        low_enough = tool_z_m + HAND_M[:, 2] < self.top_m + ROOM_M
        halves_m: Floats = HAND_M[low_enough, :2].max(axis=0, initial=0.0) + self.radius_m + ROOM_M
        return halves_m

    def gaps_m(self, positions_m: Floats, yaws_rad: Floats) -> Floats:
        """Between it and the hand, for each of (N, 3) positions of a tool that points down."""
        x_m, y_m = (self.at.position_m[:2] - positions_m[:, :2]).T
        cos, sin = np.cos(yaws_rad), np.sin(yaws_rad)
        in_tool_m = np.abs([cos * x_m + sin * y_m, cos * y_m - sin * x_m]).T
        outside_m = in_tool_m[:, None] - HAND_M[:, :2]
        beside_m = np.linalg.norm(np.maximum(outside_m, 0), axis=2) - self.radius_m
        above_m = positions_m[:, 2:] + HAND_M[:, 2] - self.top_m
        gaps_m: Floats = np.maximum(beside_m, above_m).min(axis=1)
        return gaps_m


def first_touch(obstacles: Sequence[Obstacle], positions_m: Floats, yaws_rad: Floats) -> str:
    """The name of an obstacle that the hand touches on this path, or an empty string.

    The first row is where the tool starts. A hand that starts too near may stay as near, or back away.
    """
    for obstacle in obstacles:
        gaps_m = obstacle.gaps_m(positions_m, yaws_rad)
        if gaps_m.min() < min(TOUCHING_M, gaps_m[0] - 0.0005):
            return obstacle.thing.name
    return ""


class WayRound:
    """Shortest level paths to one target, for a hand at the target's height and at one heading.

    In a frame turned with the hand, each obstacle keeps the tool out of a rectangle. A shortest path bends
    only at their corners, so it is a path in the graph of corners that see each other.
    """

    def __init__(self, brief: Brief, obstacles: Sequence[Obstacle], target_m: Floats, yaw_rad: float) -> None:
        cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
        self._turn = np.array([[cos, -sin], [sin, cos]])
        self._centres_m = np.array([each.at.position_m[:2] for each in obstacles]) @ self._turn
        self._halves_m = np.array([each.keep_out_m(target_m[2]) for each in obstacles])
        corners_m = (self._centres_m[:, None] + _CORNERS * self._halves_m[:, None]).reshape(-1, 2)
        in_base_m = corners_m @ self._turn.T
        in_reach = (in_base_m > brief.workspace_low_m[:2]) & (in_base_m < brief.workspace_high_m[:2])
        self._nodes_m = np.vstack([target_m[:2] @ self._turn, corners_m[in_reach.all(axis=1)]])

    def corners(self, tool_m: Floats) -> Floats | None:
        """The (N, 2) points at which the way from here bends, or None if there is no way."""
        start_m = tool_m[:2] @ self._turn
        free_m = self._outside(start_m)
        lengths_m, onwards = self._from_nodes
        totals_m = self._straight(free_m[None])[0] + lengths_m
        if np.isinf(totals_m.min()):
            return None
        points_m = [free_m]
        node = int(totals_m.argmin())
        while node != 0:
            points_m.append(self._nodes_m[node])
            node = onwards[node]
        ahead_m = [point_m for point_m in points_m if math.dist(point_m, start_m) > PASSED_M]
        corners_m: Floats = np.reshape(ahead_m, (-1, 2)) @ self._turn.T
        return corners_m

    @cached_property
    def _from_nodes(self) -> tuple[Floats, NDArray[np.int32]]:
        """For each node, the length of its way to the target and the next node on it."""
        lengths_m, onwards = dijkstra(self._straight(self._nodes_m), indices=0, return_predecessors=True)
        return lengths_m, onwards

    def _straight(self, starts_m: Floats) -> Floats:
        """(starts, nodes) lengths of straight lines, infinite where one cuts a rectangle."""
        lines_m = self._nodes_m - starts_m[:, None]
        steps_m = np.where(lines_m == 0, 1e-12, lines_m)[:, :, None]
        centres_m = (self._centres_m - starts_m[:, None])[:, None]
        halves_m = np.sign(steps_m) * (self._halves_m - 1e-6)  # so that a line may run along an edge
        enters = ((centres_m - halves_m) / steps_m).max(axis=3).clip(min=0)
        leaves = ((centres_m + halves_m) / steps_m).min(axis=3).clip(max=1)
        return np.where((enters < leaves).any(axis=2), np.inf, np.linalg.norm(lines_m, axis=2))

    def _outside(self, point_m: Floats) -> Floats:
        """The point, moved to the nearest edge of any rectangle that it is in."""
        point_m = point_m.copy()
        for centre_m, half_m in zip(self._centres_m, self._halves_m, strict=True):
            offset_m = point_m - centre_m
            depths_m = half_m - np.abs(offset_m)
            axis = int(depths_m.argmin())
            if depths_m[axis] > 0:
                point_m[axis] = centre_m[axis] + math.copysign(half_m[axis], offset_m[axis])
        return point_m
