"""A hardware run on a LeRobot `Robot`, with LeRobot's own classes and no physical arm."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from arm_harness.errors import BadInput
from arm_harness.evidence.folder import FRAMES_NAME
from arm_harness.evidence.reader import Recording
from arm_harness.replay.episode_steps import episode_steps
from arm_harness.robot.profile import load_robot
from arm_harness.settings.envs import EnvSettings
from arm_harness.settings.student import LeRobotSettings

pytest.importorskip("rclpy")
from arm_harness.ros.driver.lerobot_arm import LeRobotArm
from ros.live import Live, hardware

pytestmark = pytest.mark.slow
HERE = Path(__file__).parent


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """The configuration of the test's robot, which is installed as LeRobot's plug-ins are."""
    installed = tmp_path / "lerobot_robot_desk-1.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: lerobot_robot_desk\nVersion: 1\n")
    monkeypatch.setenv("PYTHONPATH", f"{HERE}{os.pathsep}{tmp_path}", prepend=os.pathsep)
    return {"type": "desk", "log": str(tmp_path / "sent.jsonl"), "calibration_dir": str(tmp_path)}


def sent(desk):
    return [json.loads(line) for line in Path(desk["log"]).read_text().splitlines()]


def test_an_episode_moves_the_robot_records_every_frame_and_stop_holds_it(lerobot_python, desk, tmp_path):
    profile = tmp_path / "desk.yaml"
    profile.write_text("extends: so101\ncameras: [{name: front, calibrated: false}]\nsimulated: null")
    flags = {
        "lerobot.python": lerobot_python,
        "lerobot.robot": desk,
        "lerobot.cameras": {"top": "front"},
        "evidence.every_frame": True,
        "student.backend": "python",
        "student.path": f"{HERE / 'swayer.py'}:Swayer",
    }
    with Live(hardware(tmp_path, robot=str(profile), task="lift", review="never", **flags)) as live:
        goal = live.run_episode(0)
        live.await_prompt("operator/ready")
        assert sent(desk) == [{"drops_torque": False}]
        live.resume()
        assert live.trigger("operator/ready").success
        live.await_prompt("operator/verdict")
        live.give_verdict(True)
        result = live.result(goal)
        assert (result.end_reason, result.error, result.chunks) == ("finished", "", 3)
        assert sent(desk)[-1]["shoulder_pan.pos"] == pytest.approx(np.degrees(0.3), abs=0.5)
        assert sent(desk)[-1]["gripper.pos"] == pytest.approx(50, abs=1)

        live.until(Path(result.dir, FRAMES_NAME).exists)
        steps = list(episode_steps(Recording.open(Path(result.dir)), EnvSettings()))
        assert len(steps) >= result.steps
        assert steps[-1].state[0] == pytest.approx(np.degrees(0.3), abs=1.5)
        assert steps[-1].action[-1] == pytest.approx(50)
        assert steps[0].pictures["front"][0, 0] == pytest.approx((200, 30, 30), abs=5)

        goal = live.start_episode(1)
        live.until(lambda: sent(desk)[-1]["shoulder_pan.pos"] > np.degrees(0.33))
        assert live.trigger("stop").success
        held = sent(desk)[-1]["shoulder_pan.pos"]
        assert live.result(goal).end_reason == "stopped"
        live.pause(0.5)
        assert sent(desk)[-1]["shoulder_pan.pos"] == held < np.degrees(0.55)


@pytest.mark.parametrize(
    ("robot", "changes", "words"),
    [("so101", {"calibrated": False}, "not calibrated"), ("panda", {}, "unknown LeRobot motor")],
)
def test_a_robot_that_does_not_fit_is_refused_and_sent_nothing(lerobot_python, desk, robot, changes, words):
    with pytest.raises(BadInput, match=words):
        LeRobotArm(load_robot(robot), LeRobotSettings(python=lerobot_python, robot=desk | changes))
    assert not Path(desk["log"]).exists() or len(sent(desk)) == 1
