"""Whole episodes on a UR5e that the strict driver moves."""

import json
import os
import pty
import subprocess
import sys

import pytest

from ros.live import MAIN, Live, doubles, hardware


@pytest.mark.parametrize("gripper", ["gripper_command", "parallel"])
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
