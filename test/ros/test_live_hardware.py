"""The four nodes of a hardware run, against the strict driver."""

import json
from pathlib import Path

import pytest
from arm_harness_ros import msg
from arm_harness_ros.action import Propose
from rclpy.action import ActionClient
from sensor_msgs.msg import Image

from arm_harness.arbiter.store import Store
from arm_harness.errors import BadInput
from arm_harness.evidence.reader import Recording
from ros.doubles import line
from ros.live import Live, doubles, hardware


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    """In a namespace, with reliable cameras, the gripper on a topic of its own, and a slow teacher."""
    folder = tmp_path_factory.mktemp("hardware")
    profile = folder / "cell.yaml"
    wiring = "namespace: cell/left, joint_states: [arm/states, /hand/states], gripper_goal: width"
    profile.write_text(f"extends: ur5e\nros: {{{wiring}}}")
    flags = hardware(folder, robot=str(profile), review="always", **doubles("moody"))
    with Live(flags, driver={"reliable_images": True, "rate_hz": 100}) as live:
        live.requests = live.listen(msg.Request, "arbiter/request")
        live.answers = live.listen(msg.Answer, "arbiter/answer")
        yield live


def test_the_operator_resets_arms_and_judges_and_the_trust_is_kept_apart_from_simulation(live):
    assert not live.give_verdict(True).success and not live.trigger("operator/ready").success
    goal = live.run_episode(0)
    live.await_prompt("/cell/left/operator/ready")
    assert live.trigger("operator/ready").success
    live.await_prompt("disarmed")
    assert not live.driver()["goals"]
    live.resume()
    live.await_prompt("operator/verdict")
    assert live.give_verdict(False).success
    result = live.result(goal)
    assert (result.end_reason, result.claimed, result.success) == ("finished", True, False)
    assert json.loads(live.answers[0].reply)["evidence"] == "top left [255, 0, 0]"
    (key,) = Store(Path(live.settings.store)).keys()
    assert '"hardware"' in key


def test_a_gripper_that_wants_the_full_width_is_sent_it(live):
    live.resume()
    live.execute(line(live.begin(), [0.0, 0.0, 0.0], 4, width_m=0.05))
    live.brake()
    assert live.driver()["grips"][-1]["position"] == 0.05


def test_a_client_that_is_slow_to_ask_for_its_result_still_gets_it(live):
    client = ActionClient(live.node, Propose, "student/propose")
    live.until(client.server_is_ready)
    live.greet_nodes()
    sent = client.send_goal_async(Propose.Goal(observation=live.requests[0].observation))
    live.until(sent.done)
    live.pause(1.2)
    fetched = sent.result().get_result_async()
    live.until(fetched.done)
    assert len(fetched.result().result.action.widths_m) == 10


def test_a_malformed_goal_is_refused_and_the_node_lives_on(live):
    propose = live.client(Propose, "student/propose")
    broken = msg.Observation(
        images=[msg.CameraImage(rgb=Image(height=4, width=4, encoding="rgb8", data=[1]))]
    )
    with pytest.raises(BadInput, match="not a valid Observation"):
        propose.result(propose.send(observation=broken), 30)
    assert live.processes["student"].poll() is None


def start_slow_call(live):
    calls, goal = len(live.requests), live.start_episode(1)
    live.until(lambda: len(live.requests) > calls)
    return goal


def test_stop_answers_during_a_teacher_call_and_the_late_approval_never_runs(live):
    goal = start_slow_call(live)
    goals = live.driver()["goals"]
    assert live.trigger("stop").success
    result = live.result(goal)
    assert (result.end_reason, result.chunks, live.driver()["goals"]) == ("stopped", 0, goals)
    assert list(Recording.open(Path(result.dir)).events())[-1] == result


def test_silent_cameras_end_the_episode_and_are_named_with_their_age(live):
    goal = start_slow_call(live)
    live.driver(images="silent")
    result = live.result(goal)
    live.driver(images="ok")
    assert result.end_reason == "arm_fault"
    assert "/image_raw is 3." in result.error and result.error.endswith(" s old")


def test_a_lost_gateway_ends_the_episode_long_before_the_teachers_deadline(live):
    """Last, because the node does not come back."""
    goal = start_slow_call(live)
    live.processes["teacher_gateway"].kill()
    live.until(lambda: "verdict" in live.prompts[-1].data, 30)
    live.give_verdict(False)
    result = live.result(goal)
    assert result.end_reason == "teacher_error" and "teacher_gateway node has been silent" in result.error
