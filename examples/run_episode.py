"""Asks an idle graph for one episode, as a behaviour tree would. Ctrl-C cancels it, which holds the arm.

ARM_HARNESS_DOMAIN_ID=42 arm-harness sim --idle
ROS_DOMAIN_ID=42 ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST python examples/run_episode.py --seed 3
"""

import argparse
import os
import signal
import sys
from typing import Any

import rclpy
from arm_harness_ros.action import RunEpisode
from rclpy.action import ActionClient
from rclpy.signals import SignalHandlerOptions


def show(message: Any) -> None:
    so_far = message.feedback
    print(f"{so_far.stage or 'starting'}: {so_far.teacher_calls} calls, ${so_far.cost_usd:.3f}", flush=True)


def run(node: Any, goal: Any) -> str:
    """Returns what went wrong, or an empty string."""
    client = ActionClient(node, RunEpisode, "arbiter/run_episode")
    if not client.wait_for_server(timeout_sec=60):
        return "no graph is waiting for goals in this ROS_DOMAIN_ID"
    interrupts: list[int] = []
    signal.signal(signal.SIGINT, lambda number, _: interrupts.append(number))
    sent = client.send_goal_async(goal, feedback_callback=show)
    rclpy.spin_until_future_complete(node, sent, timeout_sec=60)
    if not sent.done() or not sent.result().accepted:
        return "the goal was not accepted: is another episode running?"
    ended = sent.result().get_result_async()
    while not ended.done():
        rclpy.spin_once(node, timeout_sec=0.1)
        if interrupts:
            interrupts.clear()
            sent.result().cancel_goal_async()
        if not client.server_is_ready():
            return "the graph has gone"
    answer = ended.result().result
    if answer.failure:
        return str(answer.message)
    result = answer.result
    print(f"{result.outcome}, {result.end_reason}, {result.teacher_calls} calls")
    return str(result.error)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Run one episode on an idle graph.")
    parser.add_argument("instruction", nargs="?", default="", help="by default the task's own")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--namespace", default="", help="the robot profile's, if it has one")
    given = parser.parse_args()
    os.environ.setdefault("AMENT_PREFIX_PATH", sys.prefix)  # for ROS that pip has installed
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    own_node = rclpy.create_node("run_episode", namespace=given.namespace)
    sys.exit(run(own_node, RunEpisode.Goal(seed=given.seed, instruction=given.instruction)) or 0)
