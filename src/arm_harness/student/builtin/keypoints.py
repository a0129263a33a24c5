"""The built-in student's fixed front end: colour keypoints, as one row of features for each goal."""

import cmath
import math

import cv2
import numpy as np
from numpy.typing import NDArray

from arm_harness.brief import Brief, Thing
from arm_harness.control.chunk import LEAD_TICKS, TICK_S
from arm_harness.errors import BadInput
from arm_harness.geometry import Floats, Pose, wrap
from arm_harness.observation import ArmState, Observation
from arm_harness.robot.kinematics import Kinematics
from arm_harness.robot.profile import Robot
from arm_harness.student.contract import Keypoint
from arm_harness.util.blobs import Blob, BlobFinder, triangulate

FRONT_END_VERSION = 1
AHEAD_S = (LEAD_TICKS + 1) * TICK_S
"""From an observation of a moving arm to where the next chunk starts."""
GOAL_FEATURES = 44
OBSTACLE_FEATURES = 4


class FrontEnd:
    """Each length is divided by the distance at which it starts to matter, so that features are near 1."""

    def __init__(self, brief: Brief, robot: Robot) -> None:
        if not brief.goals:
            raise BadInput("the built-in student needs a task with goals")
        if brief.table_z_m != 0:
            raise BadInput(
                f"the built-in student needs the table at z = 0, and {robot.name} has it elsewhere"
            )
        if not any(camera.calibrated for camera in robot.cameras):
            raise BadInput(f"the built-in student needs a calibrated camera, and {robot.name} has none")
        self._brief = brief
        self._kinematics = Kinematics(robot)
        names = dict.fromkeys(name for goal in brief.goals for name in (goal.thing, goal.target) if name)
        self._things = [brief.thing(name) for name in names]
        self.width = GOAL_FEATURES + OBSTACLE_FEATURES * len(brief.obstacles)

    def __call__(self, observation: Observation) -> tuple[NDArray[np.float32], tuple[Keypoint, ...]]:
        """Features (goals, width), and the keypoints of the things in sight."""
        arm = observation.arm
        start = self._kinematics.tool_pose(arm.joints_rad + AHEAD_S * arm.joint_speeds_rad_s)
        finder = BlobFinder(self._brief.things, observation.images)
        points_m: dict[str, Floats] = {}
        of_thing: dict[str, list[float]] = {}
        keypoints = []
        for thing in self._things:
            blobs = finder.blobs(thing)
            if blobs:
                points_m[thing.name] = triangulate(blobs, thing.size_m[2] / 2)
                keypoints.append(Keypoint(thing.name, *points_m[thing.name].tolist()))
            else:
                points_m[thing.name] = start.position_m  # out of sight is most often in the hand
            of_thing[thing.name] = _thing(thing, blobs, points_m[thing.name], start)

        of_arm = _arm(arm, start)
        of_obstacles = []
        for thing in self._brief.obstacles:
            of_obstacles += _obstacle(points_m[thing.name] - start.position_m)
        goals = self._brief.moving_goals
        rows = []
        for goal in goals:
            target = goal.target or goal.thing
            room_m = arm.width_m - min(self._brief.thing(goal.thing).size_m[:2])
            rows.append([
                *of_arm,
                math.tanh((room_m - 0.004) / 0.003),
                1.0 if goal is goals[-1] else 0.0,
                *of_thing[goal.thing],
                *of_thing[target],
                *_offset(points_m[target] - points_m[goal.thing]),
                *of_obstacles,
            ])  # fmt: skip
        return np.array(rows, dtype=np.float32), tuple(keypoints)


def _arm(arm: ArmState, start: Pose) -> list[float]:
    """The tool's height, width and heading where the chunk will start, and its way there."""
    lead_m = start.position_m - arm.tool.position_m
    return [start.position_m[2] / 0.05, arm.width_m / 0.02, start.yaw_rad, *(lead_m / 0.01).tolist()]


def _thing(thing: Thing, blobs: list[Blob], point_m: Floats, start: Pose) -> list[float]:
    turn_rad = wrap(_yaw(thing, blobs) - start.yaw_rad)
    return [*_offset(point_m - start.position_m), point_m[2] / 0.05, turn_rad / 0.3, *_in_wrist(thing, blobs)]


def _offset(offset_m: Floats) -> list[float]:
    """An offset as it matters from afar, and as it matters in the last centimetres."""
    x, y, z = offset_m.tolist()
    aside = math.hypot(x, y)
    far, near = math.hypot(aside, 0.04), math.hypot(aside, 0.012)
    direction = [x / far, y / far, x / near, y / near]
    return [*direction, math.tanh(z / 0.1), math.tanh(z / 0.025), aside / far, aside / near]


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
    # Projected onto a level plane, as complex numbers. In the fourth power a square's four edges agree.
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
