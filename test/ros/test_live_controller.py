"""The controller node on the wall clock, against the strict driver."""

import signal
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from arm_harness.errors import ArmFault, Stopped
from ros.doubles import line
from ros.live import FORGIVING, Live

SIDEWAYS = np.array([0.0, 0.08, 0.0])
CALM = {"slider": 1.0, "lag_rad": 0.0, "frozen": False, "nudge_rad": 0.0, "object_m": 0.0, "joints": "ok"}


@pytest.fixture(scope="module")
def graph():
    flags = {"robot": "ur5e", "hardware.enabled": True, "hardware.speed": 1} | FORGIVING
    with Live(flags, ["controller"], {"gripper": "parallel"}) as live:
        live.until(lambda: live.stopped)
        live.first_word = live.stopped[0].data
        with pytest.raises(Stopped, match="disarmed"):
            live.begin()
        yield live


@pytest.fixture
def live(graph):
    graph.trigger("stop")
    graph.driver(reset=0, **CALM)
    graph.resume()
    graph.until(lambda: np.allclose(graph.begin().arm.joints_rad, graph.node.robot.home_rad))
    return graph


def start_moving(live, steps=80):
    goals = len(live.driver()["goals"])
    goal = live.send(line(live.begin(), SIDEWAYS / 2, steps))
    live.until(lambda: len(live.driver()["goals"]) > goals)
    live.pause(0.3)
    return goal


def health(live):
    heard = live.listen(DiagnosticArray, "/diagnostics")

    def latest():
        ours = [
            status for message in heard for status in message.status if status.name.endswith("/controller")
        ]
        return {each.key: each.value for each in ours[-1].values} | {"": ours[-1].message} if ours else {}

    return latest


def test_hardware_starts_disarmed(graph):
    assert "disarmed" in graph.first_word


def test_shuffled_joints_with_an_extra_one_and_nan_velocities_give_the_clean_pose(live):
    arm = live.measure()
    assert arm.joints_rad.tolist() == list(live.node.robot.home_rad)
    assert np.isfinite(arm.joint_speeds_rad_s).all()
    assert arm.width_m == pytest.approx(live.node.robot.gripper.open_width_m)


def test_chunks_join_without_a_step_back_while_the_arm_lags(live):
    first = len(live.driver(lag_rad=0.02)["goals"])
    setpoint = live.begin()
    for _ in range(5):
        setpoint = live.execute(line(setpoint, SIDEWAYS)).commanded
    receipt, seen = live.brake(), live.driver()
    joined = [goal for goal in seen["goals"][first:] if goal["joined"]]
    assert max(goal["from_measured_rad"] for goal in joined) > 0.015
    # Medians, as a stalled process can deliver any one goal late. test_paced_motion.py judges every seam.
    position, velocity, _ = np.median([goal["jumps"] for goal in joined], axis=0)
    assert position < 1e-4 and velocity < 1e-2
    assert {goal["last_speed"] for goal in seen["goals"]} == {0.0} and not seen["rejected"]
    assert receipt.arm.tool.position_m == pytest.approx(receipt.commanded.arm.tool.position_m, abs=1e-3)


def test_a_one_second_chunk_completes_at_a_quarter_of_the_speed(live):
    live.driver(slider=0.25)
    start, started_s = live.begin(), time.monotonic()
    assert live.execute(line(start, SIDEWAYS, 20)).steps == 20
    assert time.monotonic() - started_s > 3.2
    assert live.brake().arm.tool.position_m == pytest.approx(start.arm.tool.position_m + SIDEWAYS, abs=1e-3)
    assert live.stopped[-1].data == ""


def test_a_protective_stop_cancels_the_goal_and_latches_until_resumed(live):
    goal = start_moving(live)
    before = live.driver(frozen=True)
    with pytest.raises(ArmFault, match=r"has not moved|from its command"):
        live.receipt(goal)
    live.until(lambda: len(live.driver()["cancels_s"]) > len(before["cancels_s"]))
    live.driver(frozen=False)
    live.pause(0.3)
    assert live.driver()["joints"] == before["joints"]
    with pytest.raises(ArmFault):
        live.begin()
    live.resume()
    start = live.begin()
    assert start.arm.joints_rad.tolist() == before["joints"]
    live.execute(line(start, SIDEWAYS))
    assert live.driver()["goals"][-1]["jumps"][0] < 1e-9


@pytest.mark.parametrize("by", ["service", "topic"])
def test_a_stop_cancels_the_goal_and_only_resume_and_a_new_beginning_undo_it(live, by):
    topic = live.node.publisher(Bool, "stop")
    live.until(topic.get_subscription_count)
    goal = start_moving(live)
    live.trigger("stop") if by == "service" else topic.publish(Bool(data=True))
    with pytest.raises(Stopped, match="stop was requested"):
        live.receipt(goal)
    live.until(lambda: not live.driver()["active"], 2)
    topic.publish(Bool(data=False))
    with pytest.raises(Stopped):
        live.begin()
    live.resume()
    with pytest.raises(Stopped):
        live.measure()


def test_a_resume_that_crosses_a_stop_does_not_undo_it(live):
    controller, stop, resume = (
        live.processes["controller"],
        *(live.client(Trigger, n) for n in ("stop", "resume")),
    )
    controller.send_signal(signal.SIGSTOP)
    calls = [resume.send(), stop.send()]
    controller.send_signal(signal.SIGCONT)
    live.until(lambda: all(call.done() for call in calls))
    with pytest.raises(Stopped, match="stop was requested"):
        live.begin()


@pytest.mark.parametrize(
    ("mode", "words"),
    [("nan", "elbow_joint on joint_states is not finite"), ("missing", "elbow_joint was last heard")],
)
def test_a_bad_joint_holds_the_arm_is_named_and_blocks_resuming(live, mode, words):
    goal = start_moving(live)
    live.driver(joints=mode)
    with pytest.raises(ArmFault, match="elbow_joint"):
        live.receipt(goal)
    latest = health(live)
    live.until(lambda: words in latest().get("", ""))
    live.until(lambda: words in live.trigger("resume").message)
    assert live.stopped[-1].data


@pytest.mark.parametrize(("object_m", "grasp"), [(0.03, "holding"), (0.0, "empty")])
def test_a_stall_on_a_cube_is_a_grasp_and_no_width_is_an_empty_one(live, object_m, grasp):
    stalls, latest = live.driver(object_m=object_m)["stalls"], health(live)
    live.execute(line(live.begin(), 0 * SIDEWAYS, width_m=0.0))
    live.brake()
    live.until(lambda: latest().get("gripper") == grasp)
    assert live.driver()["stalls"] - stalls == (grasp == "holding")
    assert live.measure().width_m == pytest.approx(object_m, abs=1e-3) and live.stopped[-1].data == ""


def test_a_finger_joint_is_sent_half_the_width(live):
    live.execute(line(live.begin(), 0 * SIDEWAYS, 4, width_m=0.05))
    assert live.driver()["grips"][-1]["position"] == 0.025


def test_an_arm_that_was_moved_during_a_wait_latches_and_does_not_run_what_was_approved(live):
    start, goals = live.begin(), live.driver(nudge_rad=0.03)["goals"]
    live.until(lambda: "without us" in live.stopped[-1].data)
    with pytest.raises(ArmFault, match=r"strayed 0\.030 rad"):
        live.execute(line(start, SIDEWAYS))
    assert live.driver()["goals"] == goals


def test_a_trajectory_server_that_vanishes_is_an_arm_fault(live):
    """Last, because the server does not come back."""
    goal = start_moving(live)
    live.driver(vanished=True)
    with pytest.raises(ArmFault, match=r"vanished|no progress"):
        live.receipt(goal)
