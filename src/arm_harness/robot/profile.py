"""Loads a robot profile: follows `extends`, applies the prefix, and checks it against its URDF."""

from pathlib import Path
from typing import Any

from arm_harness.errors import BadInput
from arm_harness.robot.limits import HELD, TABLE
from arm_harness.robot.mismatches import mismatches
from arm_harness.robot.packages import find_file
from arm_harness.robot.schema import Robot
from arm_harness.settings.files import read_yaml, validate
from arm_harness.settings.yaml_text import Places
from arm_harness.util.files import expand_home
from arm_harness.util.resources import find_config, shipped, shipped_names

__all__ = ["Robot", "load_robot"]

MAX_EXTENDS = 8


def load_robot(name_or_file: str) -> Robot:
    path = find_config("robot", "robots", name_or_file)
    data, places = _read(path, MAX_EXTENDS)
    robot = _prefixed(validate(Robot, data, places, str(path)))
    for key, problem in mismatches(robot):
        raise BadInput(f"{places.get(key, path)}: {'.'.join(key)}: {problem}")
    return robot


def _read(path: Path, extends_left: int) -> tuple[dict[str, Any], Places]:
    data, places = read_yaml(path)
    folder = path.resolve().parent
    if isinstance(data.get("urdf"), str):
        data["urdf"] = str(_find_urdf(data["urdf"], path.resolve()))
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


def _find_urdf(name: str, profile: Path) -> Path:
    """In a ROS package, beside the profile, or among the shipped ones."""
    if "://" in name:
        return find_file(name, profile)
    beside, ours = profile.parent / expand_home(name), shipped("urdf", name)
    return ours if ours.exists() and not beside.exists() else beside


def _merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _merged(under.get(key), value) for key, value in over.items()}
    return under if over is None else over


def _prefixed(robot: Robot) -> Robot:
    obstacles = {TABLE, HELD} | {obstacle.name for obstacle in robot.limits.obstacles}

    def full(name: str) -> str:
        return name if name.startswith(robot.prefix) or name in obstacles else robot.prefix + name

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
