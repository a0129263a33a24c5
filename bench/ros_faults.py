"""Seeded faults, judged by the driver's own record. The exit status is 1 if one broke a rule.

    python bench/ros_faults.py virtual [--faults 1000] [--seed 0]
    python bench/ros_faults.py dds [--faults 45] [--seed 0] [--kind WORDS]

`virtual` runs the controller node's logic in virtual time, under lag, noise, delay and clock offset.
`dds` runs the four nodes as processes, with the default watchdogs, and wants an idle machine. Nothing ends
the other nodes when one is killed, as a launch file would.
"""

import argparse
import random
import signal
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from arm_harness.arbiter.store import Store
from arm_harness.evidence.reader import Recording
from arm_harness.robot.kinematics import Kinematics
from ros import campaign
from ros.live import FORGIVING, Live, doubles, hardware

NODES = ("controller", "student", "teacher_gateway", "arbiter")
KNOBS = {
    "joints silent": {"joints": "silent"},
    "joints NaN": {"joints": "nan"},
    "cameras silent": {"images": "silent"},
    "protective stop, time runs on": {"frozen": True},
    "protective stop, time paused": {"slider": 0.0},
}
KINDS = (
    *(f"{node} {how}" for how in ("frozen", "killed") for node in NODES),
    *KNOBS,
    "stop",
    "stop, arm lagging",
)
HEALTHY = {"joints": "ok", "images": "ok", "frozen": False, "slider": 1.0}
FREEZE_S = 4.0
CYCLE_S = 0.002
"""A step in the command between two goals is judged as if it happened within one of the driver's cycles."""


def inject(live, kind, seed):
    """Returns the driver's record from the start, when the fault came, and when the episode was over."""
    live.driver(reset=0, lag_rad=0.02 if "lagging" in kind else 0.0, **HEALTHY)
    live.pause(0.3)
    first = len(live.driver()["goals"])
    goal = live.start_episode(seed)
    live.until(lambda: len(live.driver()["goals"]) > first or goal.ended)
    live.pause(random.Random(seed).uniform(0.05, 1.5))
    if goal.ended:
        print(f"seed {seed} ended early: {live.result(goal).error}")
        return None
    node, _, how = kind.partition(" ")
    at_s = time.time()
    if kind in KNOBS:
        live.driver(**KNOBS[kind])
    elif kind.startswith("stop"):
        assert live.trigger("stop").success
    else:
        live.processes[node].send_signal(signal.SIGKILL if how == "killed" else signal.SIGSTOP)
    if how == "frozen":
        live.pause(FREEZE_S)
        live.processes[node].send_signal(signal.SIGCONT)
    if kind == "arbiter killed":
        live.until(lambda: live.stopped[-1].data, 20)
    else:
        live.until(lambda: goal.ended or "verdict" in live.prompts[-1].data, 20)
        if not goal.ended:
            live.give_verdict(False)
        assert live.result(goal).error
    over_s = time.time()
    live.driver(**HEALTHY)
    live.pause(1.0)  # time for anything that was stuck to catch up, which it must not
    seen = live.driver()
    return seen | {"goals": seen["goals"][first:]}, at_s, over_s


def broken_rules(live, seen, at_s, over_s):
    robot, goals = live.node.robot, seen["goals"]
    arm, hardest = Kinematics(robot), robot.limits.joint_acceleration_rad_s2
    step, kink, _ = np.max([goal["jumps"] for goal in goals], axis=0)
    # Only a paused goal outlasts its planned end, and that one must have been cancelled.
    ends_s = min([each for each in seen["cancels_s"] if each > goals[-1]["at_s"]] or [goals[-1]["ends_s"]])
    rules = {
        "position limit": (seen["low"] >= arm.lower_rad).all() and (seen["high"] <= arm.upper_rad).all(),
        "speed limit": max(seen["speed"], step / CYCLE_S) <= arm.speed_rad_s.min(),
        "acceleration limit": max(seen["acceleration"], kink / CYCLE_S) <= hardest * (1 + 1e-6),
        "no goal rejected": not seen["rejected"],
        "no goal once the episode is over": goals[-1]["at_s"] < over_s,
        "still after the last goal": not seen["active"] and seen["moved_s"] < max(ends_s, at_s) + 0.1,
    }
    return [rule for rule, kept in rules.items() if not kept]


def open_everything(folder):
    """Raises if the store or an episode's evidence is damaged."""
    store = Store(folder / "store")
    experiences = [store.load(key) for key in store.keys()]  # noqa: SIM118
    episodes = [list(Recording.open(path).events()) for path in (folder / "out").glob("[!.]*")]
    assert experiences and all(episodes)
    return len(episodes)


def in_virtual_time(seeds, kinds):
    for seed in seeds:
        kind = kinds[seed % len(kinds)]
        yield seed, kind, *campaign.run_fault(kind, seed)


def over_dds(seeds, kinds):
    early = 0
    with tempfile.TemporaryDirectory() as name:
        flags = hardware(Path(name), review="random:0.4", **doubles("approver"))
        flags = {key: value for key, value in flags.items() if key not in FORGIVING}
        while seeds:
            with Live(flags, driver={}, kill_after_s=3600) as live:
                while seeds and all(process.poll() is None for process in live.processes.values()):
                    kind = kinds[seeds[0] % len(kinds)]
                    record = inject(live, kind, seeds[0])
                    if record is None:
                        early += 1
                        continue
                    seen, at_s, _ = record
                    yield seeds.pop(0), kind, broken_rules(live, *record), max(seen["moved_s"] - at_s, 0.0)
        print(f"The store and {open_everything(Path(name))} recordings open.")
    print(f"{early} episodes ended before their fault, and were run again.")


def main():
    ways = {"virtual": (in_virtual_time, campaign.KINDS, 1000), "dds": (over_dds, KINDS, 45)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("way", choices=ways)
    parser.add_argument("--faults", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--kind", default="", help="only the faults whose name has these words")
    options = parser.parse_args()
    run, kinds, faults = ways[options.way]
    seeds = list(range(options.seed, options.seed + (options.faults or faults)))
    total, failures, stills_s = len(seeds), 0, defaultdict(list)
    for seed, kind, broken, still_s in run(seeds, [kind for kind in kinds if options.kind in kind]):
        stills_s[kind].append(still_s)
        if broken:
            failures += 1
            print(f"seed {seed}, {kind}: {', '.join(broken)}", flush=True)
    print("\n| fault | runs | longest time until the command stood still |\n|---|---|---|")
    for kind, values in stills_s.items():
        print(f"| {kind} | {len(values)} | {max(values):.2f} s |")
    print(f"\n{failures} of {total} broke a rule.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
