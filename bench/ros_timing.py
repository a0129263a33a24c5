"""How late the controller's 20 Hz tick is, beside a bare rclpy timer, and how soon a stop reaches the driver.

    python bench/ros_timing.py [--seconds 65] [--stops 60]

One arm runs on the tests' imitated driver, under 500 Hz joint states and 7 s teacher calls. Two arms run in
the MuJoCo bridge on the wall clock, unreviewed, and both follow a policy that takes 300 ms. The bare timer is
a process of its own, which runs at the same time. Exits 1 when the two arms are short of the aim.
"""

import argparse
import json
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

from arm_harness.control.chunk import TICK_S
from arm_harness.settings.task import load_task

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from ros.doubles import line
from ros.live import DOUBLES, Live, doubles, hardware

TARGET = 2.5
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


def tick_lateness(name, live, seconds):
    """The ratio of the controller's own figure, over the last 60 s of an episode, to the bare timer's."""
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
    ours_ms, bare_ms = float(values[-1].value), float(bare.communicate()[0])
    live.trigger("stop")
    print(
        f"{name}, in {live.result(goal).steps} steps: the 99th percentile of lateness is {ours_ms:.2f} ms, "
        f"a bare timer's is {bare_ms:.2f} ms, and the ratio is {ours_ms / bare_ms:.2f}"
    )
    return ours_ms / bare_ms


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


def endless_handover(folder, seconds):
    """The task's file, with a budget that outlasts the measurement."""
    task = load_task("handover").model_dump(mode="json", exclude_unset=True)
    task["budgets"]["steps"] = round(2 * seconds / TICK_S)
    path = folder / "handover.yaml"
    path.write_text(json.dumps(task))
    return str(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=65)
    parser.add_argument("--stops", type=int, default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        flags = hardware(Path(folder), review="always", **doubles("slow_approver"))
        with Live(flags, driver={}, kill_after_s=3600) as live:
            requests = live.listen(msg.Request, "arbiter/request")
            tick_lateness("one arm", live, options.seconds)
            stop_latency(live, requests[0], options.stops)
        flags = {"task": endless_handover(Path(folder), options.seconds), "realtime": True, "review": "never"}
        flags |= {"student.backend": "python", "student.path": f"{DOUBLES}:slow_pair"}
        with Live(flags | {"store": f"{folder}/two", "out": folder}, kill_after_s=3600) as live:
            return int(tick_lateness("two arms", live, options.seconds) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
