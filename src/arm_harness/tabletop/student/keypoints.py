"""The built-in student's fixed front end: colour keypoints, as one row of features for each goal."""

import cmath
import math

import cv2
import numpy as np
from numpy.typing import NDArray

from arm_harness.core.brief import Brief, Thing
from arm_harness.core.chunk import LEAD_TICKS, TICK_S
from arm_harness.core.geometry import Floats, wrap
from arm_harness.core.observation import Observation
from arm_harness.core.policy import Keypoint
from arm_harness.robot.kinematics import Kinematics
from arm_harness.robot.profile import Robot
from arm_harness.tabletop.blobs import Blob, BlobFinder, triangulate

FRONT_END_VERSION = 1
AHEAD_S = (LEAD_TICKS + 1) * TICK_S
"""From an observation of a moving arm to where the next chunk starts."""


class FrontEnd:
    def __init__(self, brief: Brief, robot: Robot) -> None:
        self._brief = brief
        self._kinematics = Kinematics(robot)
        names = dict.fromkeys(name for goal in brief.goals for name in (goal.thing, goal.target) if name)
        self._things = [brief.thing(name) for name in names]

    def __call__(self, observation: Observation) -> tuple[NDArray[np.float32], tuple[Keypoint, ...]]:
        """Features (goals, width), and the keypoints of the things in sight."""
        arm = observation.arm
        ahead = self._kinematics.tool_pose(arm.joints_rad + AHEAD_S * arm.joint_speeds_rad_s)
        lead_m = (ahead.position_m - arm.tool.position_m).tolist()
        finder = BlobFinder(self._brief.things, observation.images)
        points: dict[str, Floats] = {}
        seen: dict[str, list[float]] = {}
        keypoints = []
        for thing in self._things:
            blobs = finder.blobs(thing)
            point = points[thing.name] = (
                triangulate(blobs, thing.size_m[2] / 2) if blobs else ahead.position_m
            )
            seen[thing.name] = [
                *_offset(point - ahead.position_m),
                point[2] / 0.05,
                wrap(_yaw(thing, blobs) - ahead.yaw_rad) / 0.3,
                *_in_wrist(thing, blobs),
            ]
            keypoints += [Keypoint(thing.name, *point.tolist())] if blobs else []
        own = [
            ahead.position_m[2] / 0.05,
            arm.width_m / 0.02,
            ahead.yaw_rad,
            *(each / 0.01 for each in lead_m),
        ]
        in_the_way = [
            value
            for thing in self._brief.obstacles
            for value in _obstacle(points[thing.name] - ahead.position_m)
        ]
        rows = []
        goals = self._brief.moving_goals
        for goal in goals:
            target = goal.target or goal.thing
            squeeze = math.tanh((arm.width_m - min(self._brief.thing(goal.thing).size_m[:2]) - 0.004) / 0.003)
            apart = _offset(points[target] - points[goal.thing])
            rows.append(
                [*own, squeeze, goal is goals[-1], *seen[goal.thing], *seen[target], *apart, *in_the_way]
            )
        return np.array(rows, dtype=np.float32), tuple(keypoints)


def _offset(offset_m: Floats) -> list[float]:
    """An offset as it matters from afar, and as it matters in the last centimetres."""
    x, y, z = offset_m.tolist()
    aside = math.hypot(x, y)
    far, near = math.hypot(aside, 0.04), math.hypot(aside, 0.012)
    return [
        x / far,
        y / far,
        x / near,
        y / near,
        math.tanh(z / 0.1),
        math.tanh(z / 0.025),
        aside / far,
        aside / near,
    ]


def _obstacle(offset_m: Floats) -> list[float]:
    """Where an obstacle is on the table, at the scale of the hand and at that of the room beside it."""
    x, y, _ = offset_m.tolist()
    return [x / 0.1, y / 0.1, math.tanh(x / 0.03), math.tanh(y / 0.03)]


def _yaw(thing: Thing, blobs: list[Blob]) -> float:
    """The heading, within a quarter turn, that the outline's edges share in the nearest view."""
    if thing.is_round or not blobs:
        return 0.0
    blob = max(blobs, key=lambda each: len(each.pixels))
    outline = cv2.approxPolyDP(blob.hull(), 1.0, closed=True)[:, 0]
    corners = [complex(x, y) / min(z, -0.05) for x, y, z in blob.rays(outline.astype(float)).tolist()]
    edges = [a - b for a, b in zip(corners, corners[1:] + corners[:1], strict=True)]
    return cmath.phase(sum(edge**4 / abs(edge) ** 2 for edge in edges if edge)) / 4


def _in_wrist(thing: Thing, blobs: list[Blob]) -> list[float]:
    """Whether the wrist camera sees it, where, and how large."""
    for blob in blobs:
        if blob.image.name == "wrist":
            (focal, _, cx), (_, _, cy), _ = blob.image.intrinsics.tolist()
            x, y = blob.centre
            nearness = math.sqrt(len(blob.pixels)) / focal / thing.size_m[0]
            return [1.0, 3 * (x - cx) / focal, 3 * (y - cy) / focal, nearness / 5]
    return [0.0, 0.0, 0.0, 0.0]
