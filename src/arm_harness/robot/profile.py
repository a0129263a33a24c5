"""Loads a robot profile: follows `extends`, joins its arms, and checks it against its URDF."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from arm_harness.errors import BadInput, unknown_name
from arm_harness.robot.limits import HELD, TABLE
from arm_harness.robot.mismatches import mismatches
from arm_harness.robot.packages import find_file
from arm_harness.robot.schema import OF_AN_ARM, Robot
from arm_harness.settings.files import read_yaml, validate
from arm_harness.settings.yaml_text import Places
from arm_harness.util.files import expand_home
from arm_harness.util.resources import find_config, shipped, shipped_names

__all__ = ["Robot", "load_robot"]

MAX_EXTENDS = 8
MAX_ARMS = 4
_OF_THE_RIG = {
    "limits": ("table_z_m", "clearance_m", "held_reach_m", "obstacles"),
    "ros": ("namespace", "cameras"),
}
"""What all arms share, within sections that each may have of its own."""


def load_robot(name_or_file: str) -> Robot:
    path = find_config("robot", "robots", name_or_file)
    data, places = _read(path, MAX_EXTENDS)
    arms = data.pop("arms", None)
    if data.get("stand"):
        raise BadInput(f"{places['stand',]}: stand is for each of several arms, under `arms`")
    if arms:
        robot = _rig(_arms(arms, data, places, path), places["arms",])
    else:
        robot = validate(Robot, data, places, str(path))
        robot = _prefixed(robot, [robot.prefix])
    for name, arm in robot.by_arm.items():
        for key, problem in mismatches(arm):
            whole = ("arms", name, *key) if name else key
            raise BadInput(f"{places.get(whole) or places.get(key, path)}: {'.'.join(whole)}: {problem}")
    return robot


def _arms(given: Any, shared: dict[str, Any], places: Places, path: Path) -> dict[str, Robot]:
    """Each is the rest of the profile, with its own keys laid over it."""
    if not (isinstance(given, dict) and 2 <= len(given) <= MAX_ARMS):
        raise BadInput(f"{places['arms',]}: arms must name 2 to {MAX_ARMS} arms, each with its own keys")
    arms = {}
    for name, own in given.items():
        place = f"{places.get(('arms', name), path)}: arms.{name}"
        if not (re.fullmatch(r"[A-Za-z]\w{0,31}", str(name), re.ASCII) and isinstance(own, dict)):
            raise BadInput(f"{place} needs a name of up to 32 letters, digits and _, and keys of its own")
        for key in (key for key in own if key not in OF_AN_ARM):
            raise BadInput(f"{place}: {unknown_name('key of an arm', str(key), OF_AN_ARM)}")
        own_places = {key[2:]: at for key, at in places.items() if key[:2] == ("arms", name)}
        arms[name] = validate(Robot, _merged(shared, own), places | own_places, place)
        for section, keys in _OF_THE_RIG.items():
            for key in (key for key in keys if key in (own.get(section) or ())):
                raise BadInput(f"{place}: {section}.{key} is the whole rig's, so give it outside `arms`")
    prefixes = [arm.prefix for arm in arms.values()]
    return {
        name: _prefixed(arm, prefixes).model_copy(update={"base_frame": arm.base_frame})
        for name, arm in arms.items()
    }


def _rig(named: dict[str, Robot], place: str) -> Robot:
    arms = list(named.values())
    if len({arm.stand is None for arm in arms}) > 1:
        raise BadInput(f"{place}: give every arm a stand, or none and a URDF that describes them all")
    owned = [name for arm in arms for name in (*arm.joints, arm.gripper.joint, arm.ros.gripper_action)]
    for name in (name for name in owned if owned.count(name) > 1):
        raise BadInput(f"{place}: {name} is named twice: give each arm its own prefix and gripper")
    limits = {
        "tool_speed_m_s": min(arm.limits.tool_speed_m_s for arm in arms),
        "workspace_low_m": tuple(np.min([arm.limits.workspace_low_m for arm in arms], axis=0).tolist()),
        "workspace_high_m": tuple(np.max([arm.limits.workspace_high_m for arm in arms], axis=0).tolist()),
        "may_touch": tuple(pair for arm in arms for pair in arm.limits.may_touch),
    }
    topics = tuple(dict.fromkeys(topic for arm in arms for topic in arm.ros.joint_states))
    whole = {key: sum((getattr(arm, key) for arm in arms), ()) for key in ("joints", "home_rad", "held")}
    whole |= {"arms": tuple(named.items()), "limits": arms[0].limits.model_copy(update=limits)}
    return arms[0].model_copy(update=whole | {"ros": arms[0].ros.model_copy(update={"joint_states": topics})})


def _read(path: Path, extends_left: int) -> tuple[dict[str, Any], Places]:
    data, places = read_yaml(path)
    folder = path.resolve().parent
    if isinstance(data.get("urdf"), str):
        data["urdf"] = str(find_urdf(data["urdf"], path.resolve()))
    base = data.get("extends")
    if not isinstance(base, str) or not base:
        return data, places
    if not extends_left:
        raise BadInput(
            f"{places['extends',]}: profiles extend each other in a loop, or over {MAX_EXTENDS} deep"
        )
    found = find_config("robot", "robots", base)
    under, under_places = _read(
        found if base in shipped_names("robots") else folder / found, extends_left - 1
    )
    return _merged(under, data), under_places | places


def find_urdf(name: str, profile: Path) -> Path:
    """In a ROS package, beside the profile, or among the shipped ones."""
    if "://" in name:
        return find_file(name, profile)
    beside, ours = profile.parent / expand_home(name), shipped("urdf", name)
    return ours if ours.exists() and not beside.exists() else beside


def _merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _merged(under.get(key), value) for key, value in over.items()}
    return under if over is None else over


def _prefixed(robot: Robot, prefixes: Sequence[str]) -> Robot:
    """A name that begins with any arm's prefix is whole already."""
    obstacles = {TABLE, HELD} | {obstacle.name for obstacle in robot.limits.obstacles}
    known = tuple(filter(None, prefixes))

    def full(name: str) -> str:
        return name if name.startswith(known) or name in obstacles else robot.prefix + name

    mount, may_touch = robot.tool_mount, tuple((full(a), full(b)) for a, b in robot.limits.may_touch)
    changes = {
        "base_frame": full(robot.base_frame),
        "tool_frame": full(robot.tool_frame),
        "tool_mount": mount and mount.model_copy(update={"link": full(mount.link)}),
        "joints": tuple(map(full, robot.joints)),
        "held": tuple((full(name), value) for name, value in robot.held),
        "gripper": robot.gripper.model_copy(update={"joint": full(robot.gripper.joint)}),
        "limits": robot.limits.model_copy(update={"may_touch": may_touch}),
    }
    return robot.model_copy(update=changes)
