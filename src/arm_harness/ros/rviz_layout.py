"""The shipped rviz layout, fitted to a robot profile. It imports no ROS."""

import atexit
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from arm_harness.evidence.topics import camera_topic
from arm_harness.observation import CAMERAS
from arm_harness.robot.profile import Robot
from arm_harness.util.resources import shipped
from arm_harness.views.markers import framing

_FOCUS_HEIGHT, _DISTANCE = 0.22, 1.65
"""Of the first view, in lengths of the workspace. It then holds the arms, and the label below them."""


def rviz_layout(robot: Robot, *, recorded: bool = False) -> dict[str, Any]:
    """A recording has no namespace, and its own names for the cameras' topics."""
    layout: dict[str, Any] = yaml.safe_load(shipped("config", "rviz", "harness.rviz").read_text("utf-8"))
    manager = layout["Visualization Manager"]
    manager["Global Options"]["Fixed Frame"] = robot.base_frame
    middle_m, length_m = framing(robot)
    x, y, z = middle_m.tolist()
    focus = {"X": x, "Y": y, "Z": z + _FOCUS_HEIGHT * length_m}
    manager["Views"]["Current"] |= {"Focal Point": focus, "Distance": _DISTANCE * length_m}
    displays = [each for each in manager["Displays"] if each["Name"] not in CAMERAS]
    template = next(each for each in manager["Displays"] if each["Name"] in CAMERAS)
    for display in displays:
        topic = display.get("Topic") or display.get("Description Topic")
        if topic and not recorded:
            topic["Value"] = _resolved(robot, topic["Value"].lstrip("/"))
    for camera in robot.cameras:
        live = _resolved(robot, robot.ros.camera(camera.name).image)
        topic = template["Topic"] | {"Value": camera_topic(camera.name) if recorded else live}
        displays.append(template | {"Name": camera.name, "Topic": topic})
    manager["Displays"] = displays
    return layout


def _resolved(robot: Robot, topic: str) -> str:
    return str(PurePosixPath("/", robot.ros.namespace.strip("/"), topic))


def layout_file(robot: Robot, *, recorded: bool = False) -> Path:
    """The layout as a file, which is removed when this process ends."""
    with tempfile.NamedTemporaryFile("w", prefix="arm-harness-", suffix=".rviz", delete=False) as file:
        yaml.safe_dump(rviz_layout(robot, recorded=recorded), file)
    atexit.register(Path(file.name).unlink, missing_ok=True)
    return Path(file.name)
