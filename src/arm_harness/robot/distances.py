"""Checks that pairs of solids keep their distance along a path.

Distances are exact, but few are computed. A joint that turns by an angle brings two solids closer by at most
that angle times a lever that is known in advance. So one measured distance vouches for all poses near it, and
a pair is measured again only when the arm has moved far enough to have used its distance up. The answer is
the one that measuring everything would give.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pinocchio as pin
from numpy.typing import NDArray

from arm_harness.control.chunk import Refusal
from arm_harness.geometry import Floats
from arm_harness.robot.bodies import Body
from arm_harness.robot.chain import Chain
from arm_harness.robot.solids import coal

PRECISION_M = 1e-5
"""More than the error of a computed distance."""


@dataclass(frozen=True, eq=False)
class Pair:
    """`outer` is further out than `inner` or on another arm, and must stay `least_m` from it."""

    inner: Body
    outer: Body
    least_m: float

    @property
    def names(self) -> frozenset[str]:
        return frozenset((self.inner.name, self.outer.name))


class Distances:
    def __init__(self, chain: Chain, pairs: Sequence[Pair], home_rad: Floats) -> None:
        self._chain = chain
        self._pairs = pairs
        self._data = chain.model.createData()
        self._geometry = _geometry(pairs)
        self._placed = pin.GeometryData(self._geometry)
        for number in range(len(pairs)):
            # Pinocchio's own start from the last answer, so final digits would depend on earlier episodes.
            self._placed.distanceRequests[number] = coal.DistanceRequest()
        self._least_m = np.array([pair.least_m for pair in pairs])
        self._levers_m = _pair_levers(chain, pairs)
        self._measured_at = np.tile(home_rad, (len(pairs), 1))
        self._distances_m = np.array(self.measure(home_rad, range(len(pairs))))

    def measure(self, joints_rad: Floats, numbers: Sequence[int]) -> list[float]:
        """The distances of the pairs with these numbers. An overlap is negative."""
        values = self._chain.values(joints_rad)
        pin.updateGeometryPlacements(self._chain.model, self._data, self._geometry, self._placed, values)
        return [pin.computeDistance(self._geometry, self._placed, number).min_distance for number in numbers]

    def check(self, start_rad: Floats, joints_rad: Floats) -> Refusal | None:
        """The first of (N, joints) waypoints that is too close. From too close, the arm may move away."""
        unsure = self.unsure(joints_rad)
        refusal = None
        # From the end backwards: what is measured there also vouches for the start of the next chunk.
        while unsure.any():
            rows = unsure.nonzero()[0]
            first, row = int(rows[0]), int(rows[-1])
            numbers = unsure[row].nonzero()[0].tolist()
            self._distances_m[numbers] = self.measure(joints_rad[row], numbers)
            self._measured_at[numbers] = joints_rad[row]
            refusal = self._refusal(start_rad, row, numbers) or refusal
            unsure[row] = False
            if first < row:
                unsure[first:row] &= self.unsure(joints_rad[first:row])
        return refusal

    def unsure(self, joints_rad: Floats) -> NDArray[np.bool_]:
        """(N, pairs): where a pair's last measurement does not prove it clear."""
        moved = np.abs(joints_rad[:, None] - self._measured_at)
        closed_m = np.einsum("npj,pj->np", moved, self._levers_m)
        return np.asarray(closed_m >= self._distances_m - (self._least_m + PRECISION_M))

    def _refusal(self, start_rad: Floats, row: int, numbers: list[int]) -> Refusal | None:
        """For the closest of the pairs just measured that is too close, and closer than at the start."""
        too_close = [number for number in numbers if self._distances_m[number] < self._least_m[number]]
        for number in sorted(too_close, key=self._distances_m.item):
            pair, distance_m = self._pairs[number], self._distances_m.item(number)
            if distance_m < self.measure(start_rad, [number])[0] - PRECISION_M:
                quantity = f"distance of {pair.outer.name} from {pair.inner.name} (m)"
                return Refusal(waypoint=row, quantity=quantity, value=distance_m, bound=pair.least_m)
        return None


def _geometry(pairs: Sequence[Pair]) -> pin.GeometryModel:
    geometry = pin.GeometryModel()
    numbers: dict[Body, int] = {}
    for body in dict.fromkeys(body for pair in pairs for body in (pair.inner, pair.outer)):
        # By keyword: Pinocchio 3 changed their order.
        parts = {"placement": body.placement, "collision_geometry": body.solid.shape}
        numbers[body] = geometry.addGeometryObject(pin.GeometryObject(str(len(numbers)), body.joint, **parts))
    for pair in pairs:
        geometry.addCollisionPair(pin.CollisionPair(numbers[pair.inner], numbers[pair.outer]))
    return geometry


def _pair_levers(chain: Chain, pairs: Sequence[Pair]) -> Floats:
    """(pairs, the profile's joints): how much closer one unit of a joint can bring a pair."""
    of_body = {
        body: _levers(chain, body) for body in {body for pair in pairs for body in (pair.inner, pair.outer)}
    }
    levers_m = np.zeros((len(pairs), len(chain.joints)))
    for row, pair in zip(levers_m, pairs, strict=True):
        # Joints that carry both solids change nothing between them.
        apart = [number - 1 for number in chain.between(pair.inner.joint, pair.outer.joint)]
        row[apart] = (of_body[pair.inner] + of_body[pair.outer])[apart]
    return levers_m @ np.abs(chain.coupling)


def _levers(chain: Chain, body: Body) -> Floats:
    """For each joint of the chain, the furthest that one unit of it can move any point of the body."""
    levers_m = np.zeros(len(chain.joints))
    points_m = body.solid.corners_m @ body.placement.rotation.T + body.placement.translation
    padding_m = body.solid.padding_m
    for number in chain.carriers(body.joint):
        joint = chain.joints[number - 1]
        along_m = points_m @ joint.axis
        radius_m = np.linalg.norm(points_m - along_m[:, None] * joint.axis, axis=1).max()
        if joint.kind == "prismatic":
            levers_m[number - 1] = 1.0
            points_m = np.concatenate([points_m + end * joint.axis for end in (joint.lower, joint.upper)])
        else:
            # Whatever the angle, the points stay within a capsule about the axis.
            padding_m += radius_m
            levers_m[number - 1] = padding_m
            points_m = np.outer([along_m.min(), along_m.max()], joint.axis)
        placement = chain.model.jointPlacements[number]
        points_m = points_m @ placement.rotation.T + placement.translation
    return levers_m
