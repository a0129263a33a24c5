"""What the collision check cannot do for this robot, so that it is said at the start."""

from collections.abc import Iterator

import numpy as np

from arm_harness.geometry import Floats
from arm_harness.robot import bodies
from arm_harness.robot.chain import Chain, carrier
from arm_harness.robot.distances import Distances, Pair
from arm_harness.robot.schema import Robot

ENCLOSED_M = 0.002
"""A tool point on the face of a flange or a finger is not inside it."""


def cautions(robot: Robot, held_reach_m: float) -> Iterator[str]:
    chain = Chain(robot)
    if robot.limits.obstacles and not (robot.limits.held_reach_m or held_reach_m):
        yield "the task lists no objects, so what the hand holds can hit an obstacle: set limits.held_reach_m"
    links = bodies.links(robot, chain)
    bare = _bare_links(robot, chain, shaped={link.joint for link in links})
    if bare:
        yield f"{robot.urdf} gives {', '.join(bare)} no <collision>, so the limit gate cannot protect them"
    for arm in robot.by_arm.values():
        for name in _around_the_tool_point(arm, chain, links, np.array(robot.home_rad)):
            yield (
                f"a collision shape of {name} encloses {arm.tool_frame}, so the hand may not reach the table "
                f"or around an object: shrink that shape in {robot.urdf}, or move the tool frame"
            )


def _bare_links(robot: Robot, chain: Chain, shaped: set[int]) -> list[str]:
    """Moving links that can be seen and have no shape, or that are part of a rigid body with none."""
    bare = []
    for name, link in robot.description.links.items():
        joint = carrier(chain.frame(name))
        is_solid = link.find("visual") is not None or joint not in shaped
        if joint > 0 and is_solid and link.find("collision") is None:
            bare.append(name)
    return bare


def _around_the_tool_point(arm: Robot, chain: Chain, links: list[bodies.Body], home_rad: Floats) -> list[str]:
    point = bodies.held_object(arm, chain, reach_m=ENCLOSED_M)
    pairs = [Pair(link, point, least_m=0.0) for link in links if link.joint == point.joint]
    gaps_m = Distances(chain, pairs, home_rad).measure(home_rad, range(len(pairs)))
    deep = (pair for pair, gap_m in zip(pairs, gaps_m, strict=True) if gap_m < -2 * ENCLOSED_M)
    return sorted({pair.inner.name for pair in deep})
