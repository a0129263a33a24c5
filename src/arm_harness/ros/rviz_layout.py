"""The shipped rviz layout, fitted to a robot profile's frame, namespace and cameras. It imports no ROS."""

import atexit
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from arm_harness.observation import CAMERAS
from arm_harness.robot.profile import Robot
from arm_harness.util.resources import shipped


def rviz_layout(robot: Robot) -> dict[str, Any]:
    layout: dict[str, Any] = yaml.safe_load(shipped("config", "rviz", "harness.rviz").read_text("utf-8"))
    manager = layout["Visualization Manager"]
    manager["Global Options"]["Fixed Frame"] = robot.base_frame
    displays = [each for each in manager["Displays"] if each["Name"] not in CAMERAS]
    template = next(each for each in manager["Displays"] if each["Name"] in CAMERAS)
    for display in displays:
        topic = display.get("Topic") or display.get("Description Topic")
        if topic:
            topic["Value"] = _resolved(robot, topic["Value"].lstrip("/"))
    for camera in robot.cameras:
        topic = template["Topic"] | {"Value": _resolved(robot, robot.ros.camera(camera.name).image)}
        displays.append(template | {"Name": camera.name, "Topic": topic})
    manager["Displays"] = displays
    return layout


def _resolved(robot: Robot, topic: str) -> str:
    return str(PurePosixPath("/", robot.ros.namespace.strip("/"), topic))


def layout_file(robot: Robot) -> Path:
    """The layout as a file, which is removed when this process ends."""
    with tempfile.NamedTemporaryFile("w", prefix="arm-harness-", suffix=".rviz", delete=False) as file:
        yaml.safe_dump(rviz_layout(robot), file)
    atexit.register(Path(file.name).unlink, missing_ok=True)
    return Path(file.name)
