"""Keeps the links clear of each other, of the table and of declared obstacles.

Distances are exact, but few are computed. A joint that turns by an angle brings two solids closer by at most
that angle times a lever that is known in advance. So one measured distance vouches for all poses near it, and
a pair is measured again only when the arm has moved far enough to have used its distance up. The answer is
the one that measuring everything would give.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pinocchio as pin

from arm_harness.core.chunk import Refusal
from arm_harness.core.errors import BadInput
from arm_harness.core.geometry import Floats, Pose
from arm_harness.robot.chain import Chain, carrier
from arm_harness.robot.description import rpy_quat
from arm_harness.robot.profile import Robot
from arm_harness.robot.solids import Solid, box, coal, link_solids

TABLE = "the table"
BUILT_CLOSE_M = 0.03
PRECISION_M = 1e-5
"""More than the error of a computed distance."""


@dataclass(frozen=True, eq=False)
class _Body:
    """A solid that the chain's joint number `joint` carries, or that stands still if that is 0."""

    name: str
    joint: int
    placement: pin.SE3
    solid: Solid
    is_link: bool


class Clearance:
    def __init__(self, robot: Robot, chain: Chain) -> None:
        self._chain, self._least_m = chain, robot.limits.clearance_m
        self._data = chain.model.createData()
        self._bodies = [*_surroundings(robot), *_links(robot, chain)]
        self._bodies.sort(key=lambda body: body.joint)
        allowed = {frozenset(pair) for pair in robot.limits.may_touch}
        self._use([pair for pair in self._candidates() if frozenset(self._names(pair)) not in allowed], robot)
        at_home = list(zip(self._pairs, self._distances_m.tolist(), strict=True))
        touching = {self._names(pair) for pair, gap_m in at_home if self._built_close(pair, gap_m)}
        for first, second in (self._names(pair) for pair, gap_m in at_home if gap_m < self._least_m):
            if (first, second) not in touching:
                problem = f"at home, {second} is within {self._least_m:g} m of {first}"
                raise BadInput(
                    f"{robot.name}: {problem}: change home_rad, or list both under limits.may_touch"
                )
        self._use([pair for pair in self._pairs if self._names(pair) not in touching], robot)

    def check(self, start_rad: Floats, joints_rad: Floats) -> Refusal | None:
        """The first of (N, joints) waypoints that is too close. From too close, the arm may move away."""
        unsure = self._unsure(joints_rad)
        refusal = None
        # From the end backwards: what is measured there also vouches for the start of the next chunk.
        while len(rows := unsure.nonzero()[0]):
            row = int(rows[-1])
            pairs = unsure[row].nonzero()[0]
            self._distances_m[pairs] = distances_m = self._measure(joints_rad[row], pairs.tolist())
            self._measured_at[pairs] = joints_rad[row]
            if min(distances_m) < self._least_m:
                refusal = self._refusal(start_rad, row, pairs.tolist(), distances_m) or refusal
            # Rows before the first unsure one are settled.
            first = int(rows[0])
            unsure[row] = False
            if first < row:
                unsure[first:row] &= self._unsure(joints_rad[first:row])
        return refusal

    def _unsure(self, joints_rad: Floats) -> np.ndarray:
        """(N, pairs): where a pair's last measurement does not prove it clear."""
        moved = np.abs(joints_rad[:, None] - self._measured_at)
        closed_m = np.einsum("npj,pj->np", moved, self._levers_m)
        return np.asarray(closed_m >= self._distances_m - (self._least_m + PRECISION_M))

    def _refusal(self, start_rad: Floats, row: int, pairs: list[int], found_m: list[float]) -> Refusal | None:
        for distance_m, before_m, k in sorted(
            zip(found_m, self._measure(start_rad, pairs), pairs, strict=True)
        ):
            if distance_m < min(self._least_m, before_m - PRECISION_M):
                first, second = self._names(self._pairs[k])
                return Refusal(row, f"distance of {second} from {first} (m)", distance_m, self._least_m)
        return None

    def _measure(self, joints_rad: Floats, pairs: list[int]) -> list[float]:
        model, data = self._geometry, self._placed
        pin.updateGeometryPlacements(
            self._chain.model, self._data, model, data, self._chain.values(joints_rad)
        )
        return [pin.computeDistance(model, data, k).min_distance for k in pairs]

    def _use(self, pairs: list[tuple[int, int]], robot: Robot) -> None:
        self._pairs, self._geometry = pairs, pin.GeometryModel()
        for i, body in enumerate(self._bodies):
            # By keyword: Pinocchio 3 changed their order.
            parts = {"placement": body.placement, "collision_geometry": body.solid.shape}
            self._geometry.addGeometryObject(pin.GeometryObject(str(i), body.joint, **parts))
        for pair in pairs:
            self._geometry.addCollisionPair(pin.CollisionPair(*pair))
        self._placed = pin.GeometryData(self._geometry)
        for k in range(len(pairs)):
            # Pinocchio's own start from the last answer, so final digits would depend on earlier episodes.
            self._placed.distanceRequests[k] = coal.DistanceRequest()
        levers_m = np.array([_levers(self._chain, body) for body in self._bodies])
        numbers = np.arange(1, levers_m.shape[1] + 1)
        between = [levers_m[second] * (numbers > self._bodies[first].joint) for first, second in pairs]
        self._levers_m = np.reshape(between, (-1, len(numbers))) @ np.abs(self._chain.coupling)
        home = np.array(robot.home_rad)
        self._measured_at = np.tile(home, (len(pairs), 1))
        self._distances_m = np.array(self._measure(home, list(range(len(pairs)))))

    def _candidates(self) -> list[tuple[int, int]]:
        """Neighbouring links always touch. The hand works at the table, where the tool's height guards it."""
        hand = len(self._chain.joints)
        return [
            (i, k)
            for (i, first), (k, second) in combinations(enumerate(self._bodies), 2)
            if second.joint - first.joint > (first.is_link or first.name == TABLE)
            and not (first.name == TABLE and second.joint == hand)
        ]

    def _built_close(self, pair: tuple[int, int], gap_m: float) -> bool:
        """In a compact shoulder or wrist, the links on either side of a short one nearly touch by design."""
        first, second = (self._bodies[i] for i in pair)
        near = second.joint - first.joint == 2 and gap_m < max(BUILT_CLOSE_M, self._least_m)
        return near and (first.is_link or first.name == TABLE)

    def _names(self, pair: tuple[int, int]) -> tuple[str, str]:
        return self._bodies[pair[0]].name, self._bodies[pair[1]].name


def _surroundings(robot: Robot) -> list[_Body]:
    boxes = [(TABLE, (0.0, 0.0, robot.limits.workspace_low_m[2] - 1), (8.0, 8.0, 2.0), (0.0, 0.0, 0.0))]
    boxes += [(each.name, each.centre_m, each.size_m, each.rpy_rad) for each in robot.limits.obstacles]
    bodies = []
    for name, centre_m, size_m, rpy_rad in boxes:
        solid = box(np.array(size_m), Pose(np.array(centre_m), rpy_quat(*rpy_rad)))
        bodies.append(_Body(name, 0, _placement(solid), solid, is_link=False))
    return bodies


def _links(robot: Robot, chain: Chain) -> list[_Body]:
    bodies = []
    for link in robot.description.links:
        frame = chain.model.frames[chain.model.getFrameId(link, pin.BODY)]
        solids, joint = link_solids(robot.description, link), carrier(frame)
        bodies += [_Body(link, joint, frame.placement * _placement(each), each, True) for each in solids]
    return bodies


def _placement(solid: Solid) -> pin.SE3:
    return pin.SE3(solid.origin.rotation, solid.origin.position_m)


def _levers(chain: Chain, body: _Body) -> Floats:
    """For each joint of the chain, the furthest that one unit of it can move any point of the body."""
    levers_m = np.zeros(len(chain.joints))
    points_m = body.solid.corners_m @ body.placement.rotation.T + body.placement.translation
    padding_m = body.solid.padding_m
    for number in range(body.joint, 0, -1):
        joint = chain.joints[number - 1]
        along_m = points_m @ joint.axis
        radius_m = np.linalg.norm(points_m - along_m[:, None] * joint.axis, axis=1).max()
        if joint.kind == "prismatic":
            levers_m[number - 1] = 1.0
            points_m = np.concatenate([points_m + end * joint.axis for end in (joint.lower, joint.upper)])
        else:
            # Whatever the angle, the points stay within a capsule about the axis.
            levers_m[number - 1] = padding_m = padding_m + radius_m
            points_m = np.outer([along_m.min(), along_m.max()], joint.axis)
        placement = chain.model.jointPlacements[number]
        points_m = points_m @ placement.rotation.T + placement.translation
    return levers_m
