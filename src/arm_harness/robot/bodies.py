"""The solids that the collision check knows: the arm's links, what it holds, the table and obstacles."""

from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from arm_harness.geometry import Pose
from arm_harness.robot.chain import Chain, carrier
from arm_harness.robot.description import rpy_quat
from arm_harness.robot.limits import HELD, TABLE, Limits
from arm_harness.robot.schema import Robot
from arm_harness.robot.solids import Solid, box, link_solids, sphere

TABLE_REACH_M = 4.0
TABLE_DEPTH_M = 2.0


@dataclass(frozen=True, eq=False)
class Body:
    """A solid that the chain's joint number `joint` carries, or that stands still if that is 0."""

    name: str
    joint: int
    placement: pin.SE3
    solid: Solid


def links(robot: Robot, chain: Chain) -> list[Body]:
    """From the base outwards, with the gripper open."""
    bodies = [
        _carried(link, chain.frame(link), solid)
        for link in robot.description.links
        for solid in link_solids(robot.description, link)
    ]
    return sorted(bodies, key=lambda body: body.joint)


def held_object(robot: Robot, chain: Chain, reach_m: float) -> Body:
    """Nobody knows how the object lies in the hand, so it is a ball about the tool point."""
    return _carried(HELD, chain.frame(robot.tool_frame), sphere(reach_m))


def obstacles(limits: Limits) -> list[Body]:
    return [
        _standing(
            each.name, box(np.array(each.size_m), Pose(np.array(each.centre_m), rpy_quat(*each.rpy_rad)))
        )
        for each in limits.obstacles
    ]


def tables(limits: Limits) -> list[Body]:
    """One, or none."""
    top_m = limits.floor_m
    if top_m is None:
        return []
    low_m, high_m = limits.table_extent_m((-TABLE_REACH_M, -TABLE_REACH_M), (TABLE_REACH_M, TABLE_REACH_M))
    centre = Pose(np.append((low_m + high_m) / 2, top_m - TABLE_DEPTH_M / 2), rpy_quat(0, 0, 0))
    return [_standing(TABLE, box(np.append(high_m - low_m, TABLE_DEPTH_M), centre))]


def _carried(name: str, frame: pin.Frame, solid: Solid) -> Body:
    return Body(name, carrier(frame), frame.placement * _placement(solid), solid)


def _standing(name: str, solid: Solid) -> Body:
    return Body(name, 0, _placement(solid), solid)


def _placement(solid: Solid) -> pin.SE3:
    return pin.SE3(solid.origin.rotation, solid.origin.position_m)
