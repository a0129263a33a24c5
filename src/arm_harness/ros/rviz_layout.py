"""The shipped rviz layout, fitted to a robot profile's frame, namespace and cameras. It imports no ROS."""

import atexit
import tempfile
from pathlib import Path
from typing import Any

import yaml

from arm_harness.robot.profile import Robot
from arm_harness.util.resources import shipped


def rviz_layout(robot: Robot) -> dict[str, Any]:
    layout: dict[str, Any] = yaml.safe_load(shipped("config", "rviz", "harness.rviz").read_text("utf-8"))
    manager, cameras = (
        layout["Visualization Manager"],
        {each.name: robot.ros.camera(each.name) for each in robot.cameras},
    )
    manager["Global Options"]["Fixed Frame"] = robot.base_frame
    namespace = f"/{robot.ros.namespace.strip('/')}".rstrip("/")
    for display in manager["Displays"]:
        if topic := display.get("Topic") or display.get("Description Topic"):
            name = (
                cameras[display["Name"]].image if display["Name"] in cameras else topic["Value"].lstrip("/")
            )
            topic["Value"] = name if name.startswith("/") else f"{namespace}/{name}"
    return layout


def layout_file(robot: Robot) -> Path:
    """The layout as a file, which is removed when this process ends."""
    with tempfile.NamedTemporaryFile("w", prefix="arm-harness-", suffix=".rviz", delete=False) as file:
        yaml.safe_dump(rviz_layout(robot), file)
    atexit.register(Path(file.name).unlink, missing_ok=True)
    return Path(file.name)
