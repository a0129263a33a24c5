import runpy
from pathlib import Path

import pytest

from arm_harness.core.errors import BadInput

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
