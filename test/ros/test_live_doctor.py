"""The command, against the strict driver and against cameras that are wrong in one way each."""

import json
import socket
import subprocess
import sys
import time
from array import array
from dataclasses import asdict
from unittest import mock

import numpy as np
import pytest
from arm_harness_ros.action import Propose, Review
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image

from arm_harness.cli.main import main
from arm_harness.ros.doctor.examination import diagnose
from arm_harness.ros.doctor.finding import Finding
from arm_harness.ros.doctor.survey import Survey
from arm_harness.ros.wire.convert import to_time
from arm_harness.run.setup import Setup
from arm_harness.settings.load import load_settings
from ros.live import FORGIVING, PATIENCE_S, Live

WIRING = """
extends: ur5e
prefix: left_
ros:
  arm_controller: joint_trajectory_controller
  gripper_type: gripper_command
  cameras:
    front: {image: front/image, info: front/camera_info}
    side: {image: side/image_raw, info: side/camera_info, compressed: true}
    wrist: {image: wrist/image_raw, info: wrist/camera_info, qos: reliable}
"""
WIDE_STUDENT = """
from types import SimpleNamespace
import numpy as np
from arm_harness.student.contract import Action

student = SimpleNamespace(reset=lambda: None, infer=lambda seen: Action(np.zeros((10, 8)), np.zeros(10)))
"""
GEOMETRY = """
extends: ur5e
tool_frame: pinch
tool_mount: {link: hand_tcp, xyz_m: [0, 0, 0.05]}
urdf: longer.urdf
limits: {workspace_high_m: [0.4, 0.4, 0.6]}
gripper: {joint: finger_joint1, width_per_joint: 4}
ros:
  cameras:
    front: {image: bad/encoding, info: bad/info}
    side: {image: bad/late, info: bad/uncalibrated}
    wrist: {image: bad/frozen, info: bad/info}
"""


@pytest.fixture(scope="module")
def live():
    flags = {"robot": "ur5e", "task": "lift", "hardware.enabled": True}
    with Live(
        flags, ["student", "teacher_gateway"], {"gripper": "parallel", "task": "lift", "rate_hz": 100}
    ) as graph:
        graph.driver()
        graph.until(lambda: graph.node.count_publishers("/tf_static"))
        graph.client(Propose, "student/propose")
        graph.client(Review, "teacher_gateway/review")
        yield graph


def by_check(findings):
    assert all(each["fix"] for each in findings if each["level"] in ("warn", "fail"))
    return {each["check"]: "{level} {detail} {fix}".format(**each) for each in findings}


def doctor(live, robot, discovery_s=PATIENCE_S, **settings):
    """The same checks on the test's own node, which saves starting a process."""
    setup = Setup.load(load_settings(flags={"robot": robot, "task": "lift"} | FORGIVING | settings))
    with mock.patch.multiple(live.node, robot=setup.robot, settings=setup.settings):
        survey = Survey(live.node)
        survey.listen(discovery_s, 1.0)
        return by_check([asdict(finding) for finding in diagnose(setup, survey, ())])


def test_a_healthy_graph_passes_every_check_and_is_sent_no_goal(live):
    command = [sys.executable, "-m", "arm_harness", "doctor", "--json", "--robot", "ur5e", "--task", "lift"]
    command += [part for key, value in FORGIVING.items() for part in ("--set", f"{key}={value}")]
    done = subprocess.run([*command, "--wait", "60"], stdout=subprocess.PIPE, timeout=PATIENCE_S, check=False)
    found = by_check([json.loads(line) for line in done.stdout.splitlines()])
    assert done.returncode == 0, found
    assert [
        text
        for check, text in found.items()
        if not (text.startswith("ok") or "rate" in check or "unknown" in text)
    ] == []
    assert "ParallelGripperCommand" in found["gripper action"]
    assert "224x224 bgr8" in found["wrist encoding"]
    assert "shape (10, 6)" in found["student"] and "from the student node" in found["student"]
    assert "a valid review from the teacher_gateway node" in found["teacher"]
    assert live.driver()["goals"] == live.driver()["grips"] == []


def test_wrong_names_types_and_qos_each_say_what_to_change(live, tmp_path):
    (tmp_path / "arm.yaml").write_text(WIRING)
    found = doctor(live, f"{tmp_path}/arm.yaml", discovery_s=0.3)
    for check, words in {
        "arm action": "/scaled_joint_trajectory_controller/follow_joint_trajectory: set ros.arm_controller",
        "gripper action": "set ros.gripper_type to auto",
        "joint names": "the nearest is shoulder_pan_joint: set joints, or prefix",
        "front image": "the nearest is /front/image_raw: set ros.cameras.front.image",
        "side image": "set ros.cameras.side.compressed to false",
        "wrist QoS": "set ros.cameras.wrist.qos to auto",
        "wrist TF": "TF does not connect 'left_base_link' to 'wrist_lens'",
    }.items():
        assert found[check].startswith("fail") and words in found[check]
    assert found["student"].startswith("skip")


def test_wrong_cameras_clocks_and_geometry_each_say_what_to_change(live, tmp_path):
    (tmp_path / "arm.yaml").write_text(GEOMETRY)
    (tmp_path / "longer.urdf").write_text(live.node.robot.urdf_text().replace("0 0 0.1625", "0 0 0.1825"))
    lens = np.array([60.0, 0, 32, 0, 60, 24, 0, 0, 1])
    picture = {"width": 64, "height": 48, "step": 192, "data": array("B", bytes(range(192)) * 48)}
    messages = {
        "encoding": Image(encoding="jpeg", **picture),
        "late": Image(encoding="rgb8", **picture),
        "frozen": Image(encoding="rgb8", **picture),
        "info": CameraInfo(width=64, height=48, k=lens),
        "uncalibrated": CameraInfo(width=64, height=48),
    }
    messages["info"].header.frame_id = "base_link"  # which looks at the ceiling
    publishers = {
        name: live.node.publisher(type(each), f"bad/{name}", qos_profile_sensor_data)
        for name, each in messages.items()
    }

    def publish():
        for name, message in messages.items():
            if name != "frozen":
                message.header.stamp = to_time(time.time_ns() - 40 * 10**9 * (name == "late"))
            publishers[name].publish(message)

    timer = live.node.create_timer(0.05, publish)
    found = doctor(live, f"{tmp_path}/arm.yaml", **{"hardware.image_timeout_s": 0.5})
    timer.cancel()
    for check, words in {
        "front encoding": "fail the encoding 'jpeg'",
        "side calibration": "fail the camera is not calibrated",
        "wrist rate": "fail no new image",
        "wrist TF": "warn by TF, base_link sees none",
        "clocks": "fail /bad/late is stamped 40",
        "arm pose": "fail tool x (m) is 0.472",
        "gripper width": "fail the joint's value means 160 mm",
        "tool frame": "fail TF and the profile's URDF place hand_tcp 20.0 mm",
    }.items():
        assert found[check].startswith(words)


def test_an_unreachable_teacher_and_a_student_of_the_wrong_shape_fail(live, tmp_path):
    (tmp_path / "wide.py").write_text(WIDE_STUDENT)
    for name in ("student", "teacher_gateway"):  # with no node to ask, the back ends are built on the spot
        live.processes[name].terminate()
    live.until(lambda: not {"student", "teacher_gateway"} & set(live.node.get_node_names()))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings = {"student.backend": "python", "student.path": f"{tmp_path}/wide.py:student"}
        settings |= {"teacher.provider": "openai-compatible", "teacher.model": "m", "teacher.timeout_s": 1.4}
        settings["teacher.base_url"] = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        found = doctor(live, "ur5e", **settings)
    assert found["student"].startswith("fail") and "(10, 8)" in found["student"]
    assert found["teacher"].startswith("fail") and "teacher.base_url" in found["teacher"]


def test_a_failure_is_printed_with_its_fix_and_exits_with_1(capsys):
    findings = [Finding("clocks", "ok", "fine"), Finding("side TF", "fail", "no\x1b frame", "publish it")]
    with mock.patch("arm_harness.ros.doctor.examination.examine", return_value=findings):
        assert main(["doctor"]) == 1
    out, err = capsys.readouterr()
    assert out.split() == ["ok", "clocks", "fine", "fail", "side", "TF", "no", "frame", "->", "publish", "it"]
    assert err == "arm-harness: not ready to move: side TF\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["--skip", "techer"], "did you mean 'teacher'"), (["--listen", "nan"], "--listen must be above 0")],
)
def test_a_wrong_flag_is_refused_before_ros_starts(capsys, arguments, words):
    assert main(["doctor", *arguments]) == 2
    assert words in capsys.readouterr().err


def test_a_node_that_is_discovered_after_the_driver_is_still_the_one_asked(live):
    survey = Survey(live.node)
    with mock.patch.object(survey, "servers", side_effect=[{}, {}, {"/student/propose": ["Propose"]}]):
        assert survey.finds("/student/propose")
    assert not survey.finds("/nobody/propose")
