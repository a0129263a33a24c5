import runpy
from pathlib import Path

import pytest

from arm_harness.errors import BadInput
from arm_harness.robot.profile import load_robot
from arm_harness.ros.rviz_layout import rviz_layout

LAUNCH_FILE = Path(__file__).resolve().parents[2] / "launch" / "hardware.launch.py"


def test_a_missing_rviz2_is_refused_before_any_node_starts(monkeypatch, tmp_path):
    pytest.importorskip("launch_ros", reason="launch_ros comes with a ROS install")
    from launch import LaunchContext

    monkeypatch.setenv("PATH", str(tmp_path))
    context = LaunchContext()
    context.launch_configurations["rviz"] = "true"
    with pytest.raises(BadInput, match="needs rviz2"):
        for entity in runpy.run_path(str(LAUNCH_FILE))["generate_launch_description"]().entities:
            entity.execute(context)


def test_the_layout_shows_the_profiles_own_cameras(tmp_path):
    wiring = "{namespace: cell, cameras: {desk: {image: /image_raw}}}"
    (tmp_path / "arm.yaml").write_text(f"extends: ur5e\ncameras: [top, desk]\nros: {wiring}")
    displays = rviz_layout(load_robot(str(tmp_path / "arm.yaml")))["Visualization Manager"]["Displays"]
    shown = {each["Name"]: each["Topic"]["Value"] for each in displays if each["Class"].endswith("Image")}
    assert shown == {"review": "/cell/rviz/review_image", "top": "/cell/top/image_raw", "desk": "/image_raw"}
