import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from arm_harness.errors import BadInput
from arm_harness.harness.events import Started
from arm_harness.robot.kinematics import Kinematics
from arm_harness.robot.profile import load_robot
from arm_harness.ros.rviz_layout import rviz_layout
from arm_harness.views.markers import Markers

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


@pytest.mark.parametrize("name", ["panda", "so101", "two_pandas"])
def test_the_first_view_holds_every_tool_above_the_label(name):
    robot = load_robot(name)
    view = rviz_layout(robot)["Visualization Manager"]["Views"]["Current"]
    axes = Rotation.from_euler("yz", [-view["Pitch"], view["Yaw"]]).inv()

    def on_screen(point_m):
        """To the right and upwards, where rviz's 45 degrees reach from -1 to 1."""
        nearer, right, up = axes.apply(np.subtract(point_m, list(view["Focal Point"].values())))
        return np.array([right, up]) / (view["Distance"] - nearer) / np.tan(np.pi / 8)

    markers = Markers(robot)
    markers(Started("lift", 0, ()))
    label = on_screen(markers.shapes["label", 0].at_m)
    assert abs(label).max() < 0.8
    for arm in robot.by_arm.values():
        tool = on_screen(Kinematics(arm).tool_pose(np.array(arm.home_rad)).position_m)
        assert abs(tool).max() < 1 and tool[1] > label[1] + 0.3
