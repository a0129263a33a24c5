"""Where a robot profile disagrees with its URDF."""

from collections.abc import Iterator

from arm_harness.errors import unknown_name
from arm_harness.robot.description import MOVING
from arm_harness.robot.limits import HELD, TABLE
from arm_harness.robot.schema import Robot

Mismatch = tuple[tuple[str, ...], str]
"""The profile's key, and what is wrong with it."""
GRIPPER_SLACK_M = 0.002


def mismatches(robot: Robot) -> Iterator[Mismatch]:
    """Take the first only: each check relies on those before it."""
    yield from _names(robot)
    yield from _chain(robot)
    yield from _ranges(robot)


def _names(robot: Robot) -> Iterator[Mismatch]:
    links, joints = robot.description.links, robot.description.joints
    for frame, link in (("base_frame", robot.base_frame), ("tool_frame", robot.tool_frame)):
        if link not in links:
            yield (frame,), unknown_name("link", link, links)
    moving = [name for name, joint in joints.items() if joint.kind in MOVING]
    listed: list[tuple[tuple[str, ...], str]] = [(("joints",), name) for name in robot.joints]
    listed += [(("held",), name) for name, _ in robot.held]
    # A real gripper often has a description of its own, so only the simulator needs its joint in this one.
    if robot.gripper.joint in joints:
        listed.append((("gripper", "joint"), robot.gripper.joint))
    for i, (key, name) in enumerate(listed):
        if name not in moving:
            yield (
                key,
                f"{name!r} is {joints[name].kind}" if name in joints else unknown_name("joint", name, moving),
            )
        leader = joints[name].mimic.leader
        if leader != name:
            yield key, f"{name!r} mimics {leader!r}; name only that one"
        if name in (earlier for _, earlier in listed[:i]):
            yield key, f"{name!r} is named twice"
    things = [*links, TABLE, HELD, *(obstacle.name for obstacle in robot.limits.obstacles)]
    for name in (name for pair in robot.limits.may_touch for name in pair if name not in things):
        yield ("limits", "may_touch"), unknown_name("link or obstacle", name, things)


def _chain(robot: Robot) -> Iterator[Mismatch]:
    to_base, to_tool = (robot.description.down_to(link) for link in (robot.base_frame, robot.tool_frame))
    between = f"between {robot.base_frame!r} and {robot.tool_frame!r}"
    for name in robot.joints:
        joint = robot.description.joints[name]
        if joint not in to_tool or joint in to_base:
            yield ("joints",), f"{name!r} is not {between}"
    for joint in (*to_base, *to_tool):
        known = joint.mimic.leader in (*robot.joints, *dict(robot.held))
        if joint.kind != "fixed" and (joint in to_base) != (joint in to_tool) and not known:
            yield ("joints",), f"{joint.name!r} is {between}: list it here, or give its value under held"


def _ranges(robot: Robot) -> Iterator[Mismatch]:
    joints, gripper = robot.description.joints, robot.gripper
    for key, values in (("home_rad", zip(robot.joints, robot.home_rad, strict=True)), ("held", robot.held)):
        for name, value in values:
            joint = joints[name]
            if not joint.lower <= value <= joint.upper:
                yield (key,), f"{name} is {value:g}, outside its limits {joint.lower:g} to {joint.upper:g}"
    for name in robot.joints:
        if joints[name].speed <= 0 and robot.limits.joint_speed_rad_s is None:
            yield ("joints",), f"the URDF gives {name!r} no speed limit: set limits.joint_speed_rad_s"
    finger = joints.get(gripper.joint)
    if finger:
        least_m, most_m = sorted((gripper.width_of(finger.lower), gripper.width_of(finger.upper)))
        if least_m > gripper.open_width_m / 2 or most_m < gripper.open_width_m - GRIPPER_SLACK_M:
            spans = f"{finger.name} spans widths of {least_m:.3g} to {most_m:.3g} m"
            fix = "check open_width_m, width_per_joint and closed_joint"
            yield ("gripper",), f"{spans}, not 0 to {gripper.open_width_m:g}: {fix}"
