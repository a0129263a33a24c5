"""The built-in student's fixed front end: colour keypoints, as one row of features for each goal.

A goal whose thing is handed over has a row for each of its legs, as the arm that works on it sees them.
"""

import cmath
import math
from dataclasses import dataclass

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
HANDING_FEATURES = 32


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
        self._kinematics = [Kinematics(arm) for arm in robot.by_arm.values()]
        # Headings count from the quarter turn nearest to home. A lone arm's count from zero.
        homes = (
            arm.tool_pose(np.array(robot.home_rad)[own])
            for arm, own in zip(self._kinematics, robot.columns(), strict=True)
        )
        self._usual_rad = [
            home.yaw_rad - wrap(home.yaw_rad, math.pi / 2) if robot.arms else 0.0 for home in homes
        ]
        self._middle_m = np.add(brief.workspace_low_m, brief.workspace_high_m) * (0.5, 0.5, 0.0)
        self.legs = [
            (index, leg) for index, goal in enumerate(brief.moving_goals) for leg in range(len(goal.legs))
        ]
        """Each row's goal, and which leg of it."""
        self.arms = [list(robot.by_arm).index(arm) for goal in brief.moving_goals for arm in goal.legs]
        """The number of the arm that each row moves."""
        names = dict.fromkeys(name for goal in brief.goals for name in (goal.thing, goal.target) if name)
        self._things = [brief.thing(name) for name in names]
        self._hands_over = any(goal.is_handed for goal in brief.goals)
        self.width = (
            GOAL_FEATURES + OBSTACLE_FEATURES * len(brief.obstacles) + HANDING_FEATURES * self._hands_over
        )

    def __call__(self, observation: Observation) -> tuple[NDArray[np.float32], tuple[Keypoint, ...]]:
        """Features (rows, width), and the keypoints of the things in sight."""
        hands = [
            _Hand(arm, kinematics.tool_pose(arm.joints_rad + AHEAD_S * arm.joint_speeds_rad_s), usual_rad)
            for arm, kinematics, usual_rad in zip(
                observation.arms, self._kinematics, self._usual_rad, strict=True
            )
        ]
        finder = BlobFinder(self._brief.things, observation.images)
        seen = {thing.name: _Sighting(thing, finder.blobs(thing)) for thing in self._things}
        rows = [self._row(index, leg, hands, seen) for index, leg in self.legs]
        keypoints = (
            Keypoint(name, *each.point_m.tolist()) for name, each in seen.items() if each.point_m is not None
        )
        return np.array(rows, dtype=np.float32), tuple(keypoints)

    def _row(self, index: int, leg: int, hands: list["_Hand"], seen: dict[str, "_Sighting"]) -> list[float]:
        goals = self._brief.moving_goals
        goal, by_name = goals[index], {hand.arm.name: hand for hand in hands}
        hand, thing, target = by_name[goal.legs[leg]], seen[goal.thing], seen[goal.target or goal.thing]
        row = [
            *hand.features(),
            hand.room(thing.thing),
            1.0 if goal is goals[-1] else 0.0,
            *thing.features(hand),
            *target.features(hand),
            *_offset(target.place_m(hand) - thing.place_m(hand)),
        ]
        for obstacle in self._brief.obstacles:
            row += _obstacle(seen[obstacle.name].place_m(hand) - hand.start.position_m)
        if goal.is_handed:
            other = by_name[goal.legs[leg - 1]]
            row += [1.0 if each == leg else 0.0 for each in range(len(goal.legs))]
            row += [other.room(thing.thing), other.arm.width_m / 0.02, other.start.position_m[2] / 0.05]
            row += [*_offset(other.start.position_m - hand.start.position_m), *thing.near_end(hand)]
            row += [*_between_the_arms(hand.start.position_m - self._middle_m), hand.heading_rad / 0.3]
            row += [*_between_the_arms(other.start.position_m - self._middle_m), other.heading_rad / 0.3]
        return row + [0.0] * (self.width - len(row))


@dataclass(frozen=True, eq=False)
class _Hand:
    """`start` is where its tool will be when the next chunk starts."""

    arm: ArmState
    start: Pose
    usual_rad: float

    @property
    def heading_rad(self) -> float:
        return wrap(self.start.yaw_rad - self.usual_rad) if self.usual_rad else self.start.yaw_rad

    def features(self) -> list[float]:
        """The tool's height, width and heading where the chunk will start, and its way there."""
        lead_m = self.start.position_m - self.arm.tool.position_m
        return [
            self.start.position_m[2] / 0.05,
            self.arm.width_m / 0.02,
            self.heading_rad,
            *(lead_m / 0.01).tolist(),
        ]

    def room(self, thing: Thing) -> float:
        """Whether the fingers are wider apart than the thing."""
        return math.tanh((self.arm.width_m - min(thing.size_m[:2]) - 0.004) / 0.003)


class _Sighting:
    def __init__(self, thing: Thing, blobs: list[Blob]) -> None:
        self.thing, self._blobs = thing, blobs
        self.point_m = triangulate(blobs, thing.size_m[2] / 2) if blobs else None
        self._yaw_rad = _yaw(thing, blobs)

    def place_m(self, hand: _Hand) -> Floats:
        """Out of sight is most often in the hand."""
        return hand.start.position_m if self.point_m is None else self.point_m

    def features(self, hand: _Hand) -> list[float]:
        point_m, turn_rad = self.place_m(hand), wrap(self._yaw_rad - hand.heading_rad)
        offset = _offset(point_m - hand.start.position_m)
        return [*offset, point_m[2] / 0.05, turn_rad / 0.3, *self._in_wrist(hand)]

    def near_end(self, hand: _Hand) -> list[float]:
        """Where the end of a long thing is that is uppermost in the wrist camera, and how wide it looks."""
        blob = self._wrist_blob(hand)
        if blob is None:
            return [0.0, 0.0, 0.0]
        (focal, _, cx), (_, _, cy), _ = blob.image.intrinsics.tolist()
        xs, ys = blob.pixels[: len(blob.pixels) // 4 + 1].T
        return [6 * (xs.mean() - cx) / focal, 3 * (ys.min() - cy) / focal, 3 * np.ptp(xs) / focal]

    def _in_wrist(self, hand: _Hand) -> list[float]:
        """Whether the wrist camera sees it, where, and how large."""
        blob = self._wrist_blob(hand)
        if blob is None:
            return [0.0, 0.0, 0.0, 0.0]
        (focal, _, cx), (_, _, cy), _ = blob.image.intrinsics.tolist()
        x, y = blob.centre
        nearness = math.sqrt(len(blob.pixels)) / focal / self.thing.size_m[0]
        return [1.0, 3 * (x - cx) / focal, 3 * (y - cy) / focal, nearness / 5]

    def _wrist_blob(self, hand: _Hand) -> Blob | None:
        name = f"{hand.arm.name}_wrist" if hand.arm.name else "wrist"
        return next((blob for blob in self._blobs if blob.image.name == name), None)


def _between_the_arms(offset_m: Floats) -> list[float]:
    """Where a tool is from the middle of the workspace, coarsely, and finely where the arms meet."""
    x, y, z = offset_m.tolist()
    return [
        x / 0.2,
        y / 0.2,
        math.tanh(x / 0.03),
        math.tanh(y / 0.1),
        math.exp(-abs(x) / 0.02),
        math.tanh(z / 0.1),
    ]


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
