"""Calls between nodes are cheap, and a node that was busy does not blame another for it."""

import time

import pytest
from action_msgs.msg import GoalStatus
from arm_harness_ros.action import Propose
from arm_harness_ros.srv import ResetStudent
from rclpy.action import ActionClient
from rclpy.task import Future

from arm_harness.errors import StudentError
from arm_harness.observation import Observation
from arm_harness.ros.nodes.base import RESULT_TIMEOUT_S
from arm_harness.ros.wire.calls import ActionCaller
from arm_harness.ros.wire.convert import to_message
from ros.live import PATIENCE_S, Live, doubles

OBSERVATION = to_message(Observation(id=1, tick=0, stamp_ns=0, arms=(), images=()))


@pytest.fixture(scope="module")
def live():
    with Live(doubles("approver"), ["student", "arbiter"]) as live:
        yield live


@pytest.fixture(scope="module")
def propose(live):
    caller = ActionCaller(live.node, Propose, "student/propose", StudentError, eager=True)
    live.until(caller.is_ready)
    live.client(ResetStudent, "student/reset").call()
    return caller


def test_a_result_does_not_expire_while_its_caller_is_busy(propose):
    goal = propose.send(observation=OBSERVATION)
    time.sleep(RESULT_TIMEOUT_S + 1.5)
    propose.result(goal, PATIENCE_S)
    assert goal.status == GoalStatus.STATUS_SUCCEEDED


def test_a_request_for_the_result_that_overtakes_its_goal_is_made_again(live, propose, monkeypatch):
    send_goal, held, sent = ActionClient.send_goal_async, [], Future()
    monkeypatch.setattr(ActionClient, "send_goal_async", lambda *given: held.append(given) or sent)
    goal = propose.send(observation=OBSERVATION)
    live.greet_nodes()
    send_goal(*held[0]).add_done_callback(lambda answer: sent.set_result(answer.result()))
    propose.result(goal, PATIENCE_S)
    assert goal.status == GoalStatus.STATUS_SUCCEEDED


def test_a_late_watchdog_leaves_time_to_read_the_queues_before_it_looks_again(live):
    calls_s = []
    timer = live.node.watch(0.2, lambda: calls_s.append(time.monotonic()))
    time.sleep(0.37)
    live.until(lambda: len(calls_s) >= 2)
    live.node.destroy_timer(timer)
    assert calls_s[1] - calls_s[0] > 0.07


def test_in_lockstep_the_arbiter_is_a_client_that_hears_no_lists_of_goals(live, propose):
    def hearers(topic):
        return {each.node_name for each in live.node.get_subscriptions_info_by_topic(topic)}

    assert live.node.poll(lambda: "arbiter" in hearers("/arbiter/_no_status"), PATIENCE_S)
    assert live.node.poll(lambda: "arbiter" in hearers("/student/propose/_action/feedback"), PATIENCE_S)
    assert hearers("/student/propose/_action/status") == {"probe"}
