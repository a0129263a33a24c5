"""The layout against the live graph, for a prefixed arm in a namespace. rviz2 itself is not run."""

from xml.etree import ElementTree

import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from arm_harness.ros.rviz_layout import rviz_layout
from arm_harness.ros.wire.frames import Frames
from ros.live import Live

PROFILE = """
extends: ur5e
prefix: left_
ros:
  namespace: cell
  cameras:
    side: {image: /lab/side/image, info: /lab/side/info}
"""
PARTS = """
from types import SimpleNamespace
import numpy as np
from arm_harness.student.contract import Action
from arm_harness.teacher.replies import Verdict

sinking = Action(np.outer(np.arange(1, 11), (0, 0, -0.002, 0, 0, 0)), np.full(10, 0.08))
student = SimpleNamespace(reset=lambda: None, infer=lambda seen: sinking)
teacher = SimpleNamespace(
    answer=lambda asked: Verdict("sink", False, "ok", True, "", "finish" if asked.last else "approve")
)
"""
TYPES = {"RobotModel": String, "MarkerArray": MarkerArray, "Image": Image}


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """What a viewer hears that joins after one episode, as the layout says, while the graph is idle."""
    folder = tmp_path_factory.mktemp("rviz")
    (folder / "arm.yaml").write_text(PROFILE)
    (folder / "parts.py").write_text(PARTS)
    flags = {"robot": f"{folder}/arm.yaml", "task": "lift", "review": "always", "store": f"{folder}/store"}
    flags |= {
        "student.backend": "python",
        "student.path": f"{folder}/parts.py:student",
        "evidence.enabled": False,
    }
    with Live(flags | {"teacher.provider": "python", "teacher.model": f"{folder}/parts.py:teacher"}) as live:
        live.result(live.start_episode(0))
        manager = rviz_layout(live.node.robot)["Visualization Manager"]
        heard, latched = {}, []
        for display in manager["Displays"]:
            topic = display.get("Topic") or display.get("Description Topic")
            if topic:
                qos = QoSProfile(
                    depth=topic["Depth"],
                    reliability=ReliabilityPolicy[topic["Reliability Policy"].upper().replace(" ", "_")],
                    durability=DurabilityPolicy[topic["Durability Policy"].upper().replace(" ", "_")],
                )
                heard[display["Name"]] = live.listen(
                    TYPES[display["Class"].split("/")[1]], topic["Value"], qos
                )
                latched += [display["Name"]] * (qos.durability == DurabilityPolicy.TRANSIENT_LOCAL)
        live.until(lambda: all(heard[name] for name in latched), 30)
        late = {name: heard[name][-1] for name in latched}
        frames = Frames(10**19)
        live.node.subscribe(TFMessage, "/tf", frames.hear, 100)
        static = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        live.node.subscribe(TFMessage, "/tf_static", frames.hear_static, static)
        links = live.listen(TFMessage, "/tf", 100)
        live.until(lambda: all(heard.values()) and len(links) >= 4, 30)
        return manager["Global Options"]["Fixed Frame"], late, heard, frames


def test_every_display_hears_its_topic_with_the_layouts_type_and_qos(seen):
    assert {name for name, heard in seen[2].items() if heard} == {
        "robot",
        "chunks",
        "review",
        "front",
        "side",
        "wrist",
    }


def test_a_late_joiner_gets_the_whole_scene_and_the_last_review(seen):
    late = seen[1]
    clear, *markers = late["chunks"].markers
    assert clear.action == Marker.DELETEALL
    assert {"proposal", "executed", "label"} <= {marker.ns for marker in markers}
    assert len({(marker.ns, marker.id) for marker in (clear, *markers)}) == len(markers) + 1
    assert "verdict: finish" in next(marker.text for marker in markers if marker.ns == "label")
    assert len(late["review"].data) == late["review"].height * 3 * 224 * 3


def test_tf_connects_the_fixed_frame_to_every_link_marker_and_camera(seen):
    fixed, late, heard, frames = seen
    links = [link.get("name") for link in ElementTree.fromstring(late["robot"].data).findall("link")]
    stamped = [*late["chunks"].markers, *(heard[name][-1] for name in ("review", "front", "side", "wrist"))]
    assert fixed == "left_base_link"
    for frame in {*links, *(each.header.frame_id for each in stamped)}:
        assert abs(frames.pose(fixed, frame, 10**18).position_m).max() < 2
