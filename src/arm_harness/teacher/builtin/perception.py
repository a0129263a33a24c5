"""Fits each thing's known shape to its silhouettes.

A line that touches a silhouette is the image of a plane that touches the thing. For a given orientation,
that is one linear equation in the thing's position. So every orientation on a grid is solved at once by
weighted least squares, and the best one wins.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from arm_harness.brief import Brief, Placement, Thing
from arm_harness.geometry import Floats, wrap
from arm_harness.observation import Observation
from arm_harness.util.blobs import FIRST_THING, ROBOT, Blob, BlobFinder, triangulate

_ANGLES = np.arange(24) * math.tau / 24
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)
_AROUND = np.array([(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1)])
EDGE_PX = 0.3
"""How far, on average, an outline lies beyond its outermost pixel centre."""
NOISE_PX = 0.4
CALIBRATION_RAD = 0.01
"""Calibration error is shared by all of a camera's lines, so it counts for more than its size."""
HIDDEN_WEIGHT = 0.01
"""Of a line that may be an occluder's edge, while the fit lies beyond it."""
NEAR_M = 0.35


class Perception:
    """What can be seen of the things in one observation. A thing is fitted when first asked for."""

    def __init__(self, brief: Brief, observation: Observation) -> None:
        self._brief = brief
        finder = BlobFinder(brief.things, observation.images)
        self._blobs = {thing.name: finder.blobs(thing) for thing in brief.things}
        self._rough = np.zeros((len(brief.things), 3))
        for index, thing in enumerate(brief.things):
            if self._blobs[thing.name]:
                self._rough[index] = triangulate(self._blobs[thing.name], thing.size_m[2] / 2)
        # Whatever is lower than these heights may be inside the bin or socket, and so behind its near wall.
        reach_m = {"bin": 1.0, "socket": 0.012}
        self._swallows_m = np.array([each.size_m[2] + reach_m.get(each.shape, -1.0) for each in brief.things])
        self._fitted: dict[str, Placement] = {}

    def __call__(self, name: str) -> Placement | None:
        if name not in self._fitted and self._blobs[name]:
            self._fitted[name] = self._fit(self._brief.thing(name))
        return self._fitted.get(name)

    def _fit(self, thing: Thing) -> Placement:
        index = self._brief.things.index(thing)
        blobs = self._blobs[thing.name]
        # A weak pull towards the rough position keeps a half-hidden thing from sliding along a ray.
        rough_m, spread_m = self._rough[index], np.full(3, 0.03)
        if len(blobs) == 1 and math.dist(rough_m, blobs[0].image.base_from_camera.position_m) > 2 * NEAR_M:
            rough_m, spread_m[2] = self._resting(thing), 0.001
        planes = [self._planes(blob, index) for blob in blobs]
        normals, offsets, sigmas, sure = (np.concatenate(each) for each in zip(*planes, strict=True))
        reach, yaws, upright = _reach(thing, normals)
        rows = normals / sigmas[:, None]
        wanted = (offsets[:, None] - normals @ rough_m[:, None] - reach) / sigmas[:, None]
        prior = np.diag(spread_m**-2)
        weights = np.where(sure, 1.0, 0.1)
        for _ in range(6):
            weighted = rows * weights[:, None]
            shifts = np.linalg.inv(weighted.T @ rows + prior) @ (weighted.T @ wanted)
            beyond = rows @ shifts - wanted
            trust = np.where(sure[:, None] | (beyond < 0), 1.0, HIDDEN_WEIGHT)
            costs = (trust * np.log1p(beyond**2 / 4)).sum(axis=0)
            best = int(np.argmin(np.where(upright, costs, 2 * costs + 1)))
            weights = trust[:, best] / (1 + beyond[:, best] ** 2 / 4)
        return Placement(rough_m + shifts[:, best], float(yaws[best]), bool(upright[best]))

    def _resting(self, thing: Thing) -> Floats:
        """One distant view gives no depth, so the thing is taken to rest on its target or on the table."""
        blobs, half_m = self._blobs[thing.name], thing.size_m[2] / 2
        for earlier, goal in enumerate(self._brief.goals):
            mutual = any(each.thing == goal.target for each in self._brief.goals[earlier:])
            rests_on_target = goal.thing == thing.name and goal.relation == "on" and not mutual
            under = self(goal.target) if rests_on_target else None
            if under is not None:
                target = self._brief.thing(goal.target)
                position_m = triangulate(blobs, under.position_m[2] + target.size_m[2] / 2 + half_m)
                if math.dist(position_m[:2], under.position_m[:2]) < 0.7 * target.size_m[0]:
                    return position_m
        return triangulate(blobs, half_m)

    def _planes(self, blob: Blob, index: int) -> tuple[Floats, Floats, Floats, NDArray[np.bool_]]:
        """Outward normals, their offsets and noise, and whether each is surely the thing's own edge."""
        camera = blob.image.base_from_camera
        hull = blob.hull()[:, 0]
        outermost = hull[np.argmax(hull @ _DIRECTIONS.T, axis=0)]
        lines = np.column_stack([_DIRECTIONS, -(outermost * _DIRECTIONS).sum(axis=1) - EDGE_PX])
        normals = lines @ blob.image.intrinsics @ camera.rotation.T
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)

        distances_m = np.linalg.norm(self._rough - camera.position_m, axis=1)
        hides = np.zeros(FIRST_THING + len(distances_m), dtype=bool)
        hides[ROBOT] = True
        bottom_m = self._rough[index, 2] - self._brief.things[index].size_m[2] / 2
        hides[FIRST_THING:] = (distances_m < distances_m[index] + 0.02) | (bottom_m < self._swallows_m)
        hides[FIRST_THING + index] = False
        around = outermost[:, None] + _AROUND
        framed = np.clip(around, 0, np.array(blob.labels.shape[::-1]) - 1)
        unsure = hides[blob.labels[framed[..., 1], framed[..., 0]]] | (framed != around).any(axis=2)

        distance_m = distances_m[index]
        noise_rad = NOISE_PX / blob.image.intrinsics[0, 0]
        sigma_m = distance_m * math.hypot(noise_rad, CALIBRATION_RAD * min(distance_m / NEAR_M, 1.0) ** 2 / 2)
        return normals, normals @ camera.position_m, np.full(len(normals), sigma_m), ~unsure.any(axis=1)


@lru_cache(maxsize=4)
def _headings(count: int, period_rad: float) -> tuple[Floats, Floats, Floats]:
    yaws = np.array([wrap(period_rad * i / count, period_rad) for i in range(count)])
    return yaws, np.array([np.cos(yaws), np.sin(yaws)]), np.array([-np.sin(yaws), np.cos(yaws)])


def _reach(thing: Thing, normals: Floats) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """How far the shape extends along each normal, in each orientation, with their yaws and uprightness."""
    x, y, z = (size / 2 for size in thing.size_m)
    level, rise = normals[:, :2], np.abs(normals[:, 2:])
    if not thing.is_round:
        yaws, along, across = _headings(45, math.pi / 2) if x == y else _headings(90, math.pi)
        reach = x * np.abs(level @ along) + y * np.abs(level @ across) + z * rise
        return reach, yaws, np.ones(len(yaws), dtype=bool)
    standing = x * np.sqrt(np.maximum(1 - rise**2, 0)) + z * rise
    if thing.fixed:
        return standing, np.zeros(1), np.ones(1, dtype=bool)
    yaws, along, _ = _headings(18, math.pi)
    axial = np.abs(level @ along)
    lying = x * np.sqrt(np.maximum(1 - axial**2, 0)) + z * axial
    return np.hstack([standing, lying]), np.append(0.0, yaws), np.arange(len(yaws) + 1) == 0
