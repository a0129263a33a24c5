"""`sim --idle` on the strict driver's arm, used as a behaviour tree would use it. One graph serves all."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from arm_harness_ros import msg
from control_msgs.action import FollowJointTrajectory
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from arm_harness.arbiter.store import Store
from arm_harness.cli.main import main
from arm_harness.errors import BadInput
from arm_harness.evidence.reader import Recording
from arm_harness.harness.events import Proposal
from arm_harness.ros.wire.convert import to_duration
from ros.live import DOUBLES, MAIN, TESTS, Live, doubles, hardware

EXAMPLE = TESTS.parent / "examples" / "run_episode.py"


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    folder = tmp_path_factory.mktemp("idle")
    (folder / "prices.yaml").write_text(f'models: {{"{DOUBLES}:reader": {{input: 1, output: 1}}}}')
    parts = doubles("reader") | {
        "student.path": f"{DOUBLES}:climber",
        "teacher.prices": f"{folder}/prices.yaml",
    }
    flags = hardware(folder, review="always", success="none", **parts)
    command = [sys.executable, "-c", MAIN, "sim", "--idle", "--json"]
    command += [f"--set={key}={value}" for key, value in flags.items()]
    with Live(flags, nodes=[], driver={"rate_hz": 50}) as live:
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        live.sim = subprocess.Popen(command, text=True, start_new_session=True, **pipes)
        try:
            assert any("waiting for goals on /arbiter/run_episode" in line for line in live.sim.stderr)
            live.receipts = live.listen(msg.Receipt, "arbiter/receipt")
            live.states = live.listen(JointState, "joint_states", qos_profile_sensor_data)
            yield live
        finally:
            live.sim.kill()
            live.sim.communicate()


def joints_rad(live):
    live.pause(0.1)
    places = {
        name: at for each in live.states[-9:] for name, at in zip(each.name, each.position, strict=True)
    }
    return [places[name] for name in live.node.robot.joints]


def set_parameter(live, name, value):
    change = Parameter(name, value=value).to_parameter_msg()
    return live.client(SetParameters, "arbiter/set_parameters").call(parameters=[change]).results[0]


def rises_m(result):
    events = Recording.open(Path(result.dir)).events()
    return [np.ptp(each.chunk.path.positions_m[:, 2]) for each in events if isinstance(each, Proposal)]


def test_nothing_runs_until_a_goal_whose_instruction_reaches_both_models_and_chooses_the_experience(live):
    assert not live.driver()["goals"] and not Path(live.settings.out).exists()
    heard = []
    told = live.result(live.start_episode(0, instruction="Go  up\n", feedback=heard.append))
    own = live.result(live.start_episode(1))
    assert min(rises_m(told)) > 0.002 > max(rises_m(own))
    so_far = [(each.feedback.stage, each.feedback.cost_usd) for each in heard]
    assert so_far == [("", 0.0), ("go", 0.001), ("go", 0.002)] and heard[-1].feedback.teacher_calls >= 2
    assert Recording.open(Path(told.dir)).summary.task["instruction"] == "Go up"
    assert len(Store(Path(live.settings.store)).keys()) == 2
    with pytest.raises(BadInput, match="limit of 2000"):
        live.result(live.run_episode(0, instruction="x" * 2001))


def test_a_goal_during_another_is_rejected_and_a_cancel_holds_the_arm(live):
    moved = len(live.receipts)
    first = live.start_episode(2, instruction="Circle forever")
    live.until(lambda: len(live.receipts) > moved)
    second = live.run_episode(3)
    live.until(lambda: second.answered)
    assert not second.accepted and not first.ended
    assert "between goals" in set_parameter(live, "budget", 5.0).reason
    first.cancel()
    result = live.result(first)
    assert (first.status, result.end_reason, result.success) == (GoalStatus.STATUS_CANCELED, "stopped", None)
    goals, joints = live.driver()["goals"], joints_rad(live)
    live.pause(0.7)
    assert live.driver()["goals"] == goals and np.allclose(joints_rad(live), joints, atol=1e-3)
    assert live.stopped[-1].data == ""


def test_between_goals_another_client_moves_the_arm_and_the_example_client_goes_on_from_there(live):
    robot, joints = live.node.robot, joints_rad(live)
    joints[0] += 0.15
    end = JointTrajectoryPoint(positions=joints, velocities=[0.0] * 6, time_from_start=to_duration(10**9))
    action = live.client(FollowJointTrajectory, robot.ros.trajectory_action)
    theirs = action.send(trajectory=JointTrajectory(joint_names=robot.joints, points=[end]))
    live.until(lambda: theirs.ended)
    assert theirs.status == GoalStatus.STATUS_SUCCEEDED and live.stopped[-1].data == ""
    client = subprocess.Popen(
        [sys.executable, EXAMPLE, "Wave", "--seed=4"], stdout=subprocess.PIPE, text=True
    )
    live.await_prompt("episode 4")
    assert live.trigger("operator/ready").success
    lines = client.communicate(timeout=60)[0].splitlines()
    assert client.returncode == 0 and lines[-1] == "unscored, finished, 3 calls"
    assert lines[-2].startswith("wave: ") and lines[-2].endswith(" calls, $0.002")
    assert abs(joints_rad(live)[0] - joints[0]) < 0.1


def test_the_budget_and_the_margin_change_between_goals_and_nothing_else_does(live):
    assert not set_parameter(live, "review", "never").successful
    assert not set_parameter(live, "budget", -1.0).successful
    assert set_parameter(live, "budget", 0.001).successful
    goals = live.driver()["goals"]
    result = live.result(live.start_episode(5))
    assert (result.end_reason, result.teacher_calls, live.driver()["goals"]) == ("budget", 0, goals)
    assert set_parameter(live, "budget", 2).successful and set_parameter(live, "max_loss", 0.5).successful
    result = live.result(live.start_episode(5))
    used = Recording.open(Path(result.dir)).summary.settings
    assert (result.end_reason, used["budget"], used["max_loss"]) == ("finished", 2, 0.5)
    (read,) = live.client(GetParameters, "arbiter/get_parameters").call(names=["budget"]).values
    assert read.integer_value == 2


def test_ctrl_c_is_how_it_ends(live):
    """Last, because it ends the graph."""
    live.sim.send_signal(signal.SIGINT)
    out, err = live.sim.communicate(timeout=30)
    assert live.sim.returncode == 0 and "teacher calls" in err
    assert [json.loads(line)["seed"] for line in out.splitlines()][:4] == [0, 1, 2, 4]


@pytest.mark.parametrize("flag", ["--transport=local", "--episodes=2", "--seed=1", "--task=lift,stack"])
def test_a_flag_that_idle_would_ignore_is_refused(flag, capsys):
    assert main(["sim", "--idle", flag]) == 2 and "--idle" in capsys.readouterr().err
