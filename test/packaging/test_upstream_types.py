"""A type whose hash differs from upstream's would not match a real driver's on the network."""

import json
import os
import sys
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

# control_msgs 5.8.0, controller_manager_msgs 4.46.0 and tf2_msgs 0.36.4
UPSTREAM = {
    "control_msgs/action/FollowJointTrajectory": "738ebcb7a2d7cfa42f9f1001cc99ce3a4383d1cfe508015d9be8485e4b1c66f6",  # noqa: E501
    "control_msgs/action/GripperCommand": "e17c0e644eccf14bea84a0a93e0977182872c2eb7873ca6694900059b46dbc84",
    "control_msgs/action/ParallelGripperCommand": "adfd3c1ebe8abc38ebcc0e454b6423d291d4010dd5697d14eca5b9be4726ae18",  # noqa: E501
    "controller_manager_msgs/msg/ControllerManagerActivity": "35b7de5d611b6780e89732de325f2f765eacdb8a7adfe5821a27af4a03a7c244",  # noqa: E501
    "tf2_msgs/msg/TFMessage": "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
}


@pytest.mark.parametrize("name", UPSTREAM)
def test_the_installed_type_has_upstreams_hash(name):
    prefixes = [sys.prefix, *os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)]
    installed = next(path for p in prefixes if (path := Path(p, "share", f"{name}.json")).exists())
    hashes = {h["type_name"]: h["hash_string"] for h in json.loads(installed.read_text())["type_hashes"]}
    assert hashes[name] == f"RIHS01_{UPSTREAM[name]}"
