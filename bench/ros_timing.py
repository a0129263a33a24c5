"""Tick lateness and stop latency of the controller, under 500 Hz joint states and 7 s teacher calls.

python bench/ros_timing.py [--seconds 65] [--stops 60]
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from arm_harness_ros import msg
from arm_harness_ros.action import Review
from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import Bool

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from ros.doubles import line
from ros.live import Live, doubles, hardware

BARE_TIMER = """
import sys, time, rclpy
rclpy.init()
node, late, due = rclpy.create_node("bare"), [], []
def tick():
    now = time.monotonic()
    late.extend(now - each for each in due)
    due[:] = [now + timer.time_until_next_call() / 1e9]
    if len(late) >= 20 * float(sys.argv[1]):
        sys.exit(print(sorted(late)[len(late) * 99 // 100] * 1e3))
timer = node.create_timer(0.05, tick)
rclpy.spin(node)
"""


def tick_lateness(live, seconds):
    """The controller's own figure, over its last 60 s, of an episode in which every chunk is reviewed."""
    goal = live.start_episode(0)
    bare = subprocess.Popen(
        [sys.executable, "-c", BARE_TIMER, str(seconds)], stdout=subprocess.PIPE, text=True
    )
    live.pause(seconds)
    heard = live.listen(DiagnosticArray, "/diagnostics")
    live.pause(1.5)
    assert not goal.ended, live.result(goal).error
    values = [
        v for m in heard for status in m.status for v in status.values if v.key.startswith("tick lateness")
    ]
    print(f"tick lateness, 99th percentile: {values[-1].value} ms")
    print(f"a bare rclpy timer, at the same time: {float(bare.communicate()[0]):.2f} ms")
    live.trigger("stop")
    live.result(goal)


def stop_latency(live, request, stops):
    """From just before sending a stop to the driver's cancel callback, with the arm moving."""
    topic, rng, call = live.node.publisher(Bool, "stop"), random.Random(0), None
    latencies = {"service": [], "topic": []}
    for way in ["service", "topic"] * (stops // 2):
        if call is None or call.ended:
            call = live.client(Review, "teacher_gateway/review").send(request=request)
        before = live.driver(reset=0)
        live.pause(0.1)
        live.resume()
        goal = live.send(line(live.begin(), [0.0, 0.08, 0.0], 40))
        live.pause(rng.uniform(0.3, 0.5))
        sent_s = time.time()
        live.trigger("stop") if way == "service" else topic.publish(Bool(data=True))
        live.until(lambda goal=goal: goal.ended)
        live.pause(0.1)
        (cancelled_s,) = live.driver()["cancels_s"][len(before["cancels_s"]) :]
        latencies[way].append((cancelled_s - sent_s) * 1e3)
    for way, values in latencies.items():
        print(
            f"stop by {way}: median {np.median(values):.1f} ms, worst of {len(values)} {max(values):.1f} ms"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=65)
    parser.add_argument("--stops", type=int, default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        flags = hardware(Path(folder), review="always", **doubles("slow_approver"))
        with Live(flags, driver={}, kill_after_s=3600) as live:
            requests = live.listen(msg.Request, "arbiter/request")
            tick_lateness(live, options.seconds)
            stop_latency(live, requests[0], options.stops)


if __name__ == "__main__":
    main()
