"""Which solids must keep clear of which: links, a held object, the table and declared obstacles.

The links of another arm count as any other links do.
"""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from arm_harness.control.chunk import Refusal
from arm_harness.errors import BadInput
from arm_harness.geometry import Floats
from arm_harness.robot import bodies
from arm_harness.robot.chain import Chain, carrier
from arm_harness.robot.distances import Distances, Pair
from arm_harness.robot.limits import TABLE
from arm_harness.robot.schema import Robot

BUILT_CLOSE_M = 0.03
"""In a compact shoulder or wrist, the links on either side of a short one are this close by design."""
HAND_ON_TABLE_M = -0.0005
"""The hand works at the table, so it may touch it, to within the error of the IK."""


class Clearance:
    def __init__(self, robot: Robot, chain: Chain, held_reach_m: float = 0.0) -> None:
        """`held_reach_m` is how far an object in the hand may stick out, unless the profile says."""
        limits, home_rad = robot.limits, np.array(robot.home_rad)
        allowed = {frozenset(names) for names in limits.may_touch}
        pairs = [pair for pair in _link_pairs(robot, chain) if pair.names not in allowed]
        self._links = Distances(chain, _without_built_close(pairs, robot, chain), home_rad)

        reach_m = limits.held_reach_m or held_reach_m
        obstacles = bodies.obstacles(limits) if reach_m else []
        self._held = []
        # What a hand holds is not kept from the other arms, since one of them may be there to take it.
        for arm in robot.by_arm.values():
            held = bodies.held_object(arm, chain, reach_m)
            pairs = [Pair(obstacle, held, limits.clearance_m) for obstacle in obstacles]
            self._held.append(
                Distances(chain, [pair for pair in pairs if pair.names not in allowed], home_rad)
            )

    def check(self, start_rad: Floats, joints_rad: Floats) -> Refusal | None:
        """The first of (N, joints) waypoints at which a link is too close to anything."""
        return self._links.check(start_rad, joints_rad)

    def check_held(
        self, arm: int, start_rad: Floats, joints_rad: Floats, holding: NDArray[np.bool_]
    ) -> Refusal | None:
        """The same for the object, at the waypoints where this arm may be holding one."""
        rows = np.flatnonzero(holding)
        if not len(rows):
            return None
        grasped_rad = joints_rad[rows[0] - 1] if rows[0] else start_rad
        refusal = self._held[arm].check(grasped_rad, joints_rad[rows])
        return refusal and replace(refusal, waypoint=int(rows[refusal.waypoint]))


def _link_pairs(robot: Robot, chain: Chain) -> list[Pair]:
    limits = robot.limits
    hands = {carrier(chain.frame(arm.tool_frame)) for arm in robot.by_arm.values()}
    links = bodies.links(robot, chain)
    moving = [link for link in links if link.joint > 0]
    if limits.obstacles and not moving:
        names = ", ".join(joint.child for joint in chain.joints)
        raise BadInput(f"{robot.urdf} gives {names} no <collision>, so limits.obstacles cannot be kept clear")
    pairs = [Pair(*solids, limits.clearance_m) for solids in product(bodies.obstacles(limits), moving)]
    # Neighbours always touch: two links at their joint, and the first link and the table that it stands on.
    for table, link in product(bodies.tables(limits), moving):
        if link.joint in hands:
            pairs.append(Pair(table, link, HAND_ON_TABLE_M))
        elif len(chain.carriers(link.joint)) > 1:
            pairs.append(Pair(table, link, limits.clearance_m))
    apart = [(a, b) for a, b in combinations(links, 2) if len(chain.between(a.joint, b.joint)) > 1]
    return pairs + [Pair(*solids, limits.clearance_m) for solids in apart]


def _without_built_close(pairs: list[Pair], robot: Robot, chain: Chain) -> list[Pair]:
    """Any other pair that is too close at home is a mistake in the profile."""
    home_rad = np.array(robot.home_rad)
    gaps_m = Distances(chain, pairs, home_rad).measure(home_rad, range(len(pairs)))
    at_home = list(zip(pairs, gaps_m, strict=True))
    built_close = {pair.names for pair, gap_m in at_home if _is_built_close(pair, gap_m, robot, chain)}
    for pair, gap_m in at_home:
        if gap_m < pair.least_m and pair.names not in built_close:
            problem = f"at home, {pair.outer.name} is within {max(pair.least_m, 0):g} m of {pair.inner.name}"
            raise BadInput(f"{robot.name}: {problem}: change home_rad, or list both under limits.may_touch")
    return [pair for pair in pairs if pair.names not in built_close]


def _is_built_close(pair: Pair, gap_m: float, robot: Robot, chain: Chain) -> bool:
    is_part_of_the_rig = pair.inner.name == TABLE or pair.inner.name in robot.description.links
    one_link_between = len(chain.between(pair.inner.joint, pair.outer.joint)) == 2
    return is_part_of_the_rig and one_link_between and gap_m < max(BUILT_CLOSE_M, pair.least_m)
