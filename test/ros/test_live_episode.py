"""Whole episodes on a UR5e that the strict driver moves."""

import json
import os
import pty
import subprocess
import sys
from dataclasses import replace

import pytest
from arm_harness_ros import msg

from ros.live import MAIN, Live, doubles, hardware
from teacher.provider_server import ProviderServer, Says, reply_text
from teacher.sample_requests import APPROVAL


@pytest.mark.parametrize("gripper", [pytest.param("gripper_command", marks=pytest.mark.slow), "parallel"])
def test_a_whole_episode_succeeds_in_real_time(tmp_path, gripper):
    flags = hardware(tmp_path, task="lift", review="always")
    with Live(flags, driver={"task": "lift", "gripper": gripper}) as live:
        goal = live.start_episode(0)
        live.until(lambda: goal.ended or "verdict" in live.prompts[-1].data)
        seen = live.driver()
        live.give_verdict(not seen["unmet"])
        result = live.result(goal)
    assert (result.end_reason, result.error, seen["unmet"], result.success) == ("finished", "", [], True)
    assert not seen["rejected"] and seen["stalls"] >= 1
    assert seen["acceleration"] <= live.node.robot.limits.joint_acceleration_rad_s2 * 1.001


def test_an_operator_at_a_terminal_resets_arms_and_judges(tmp_path):
    flags = hardware(tmp_path, episodes=1, review="always", **doubles("moody"))
    command = [sys.executable, "-c", MAIN, "sim", "--json"]
    command += [f"--set={key}={value}" for key, value in flags.items()]
    keyboard, terminal = pty.openpty()
    with Live(flags, nodes=[], driver={"rate_hz": 100}) as live:
        run = live.processes["starter"] = subprocess.Popen(command, stdin=terminal, stdout=subprocess.PIPE)
        for question, keys in (("starting state", b"\n"), ("disarmed", b"\n"), ("disarmed", b"arm\n")):
            live.await_prompt(question)
            live.pause(0.3)
            assert not live.driver()["goals"]
            os.write(keyboard, keys)
        live.await_prompt("succeed")
        os.write(keyboard, b"maybe\n Yes \n")
        result = json.loads(run.stdout.readline())
        assert (result["success"], result["chunks"], run.wait(30)) == (True, 1, 0)
    os.close(keyboard)
    os.close(terminal)


def test_one_uncalibrated_camera_a_model_teacher_and_the_users_policy_run_unscored(tmp_path):
    profile = tmp_path / "desk.yaml"
    profile.write_text("extends: ur5e\ncameras: [{name: desk, calibrated: false}]")
    script = [Says(reply_text(verdict)) for verdict in (APPROVAL, replace(APPROVAL, decision="finish"))]
    with ProviderServer(*script) as server:
        parts = doubles("approver") | server.settings("openai-compatible")
        flags = hardware(tmp_path, robot=str(profile), review="always", **parts)
        with Live(flags, driver={"rate_hz": 100, "calibrated": False}) as live:
            published = live.listen(msg.Result, "arbiter/result")
            goal = live.start_episode(0)
            live.await_prompt("operator/unscored")
            assert live.trigger("operator/unscored").success
            result = live.result(goal)
            live.until(lambda: published, 10)
    assert (result.end_reason, result.chunks, result.success) == ("finished", 1, None)
    assert published[-1].outcome == "unscored"
    assert len(server.heard[0].pictures) == 1 and "desk" in server.heard[0].text
