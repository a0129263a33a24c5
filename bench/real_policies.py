"""The built-in student made as noisy or as slow as a real policy, on the shipped tasks.

    python bench/real_policies.py noise|latency [--episodes N] [--seed S] [--review MODE]

Physics runs in lockstep. Latency is modelled: the simulation runs on for that long while the student thinks.
"""

import argparse
import math
import tempfile
from collections import Counter
from dataclasses import replace

import numpy as np

from arm_harness.benchmark.figures import brief
from arm_harness.control.chunk import LEAD_TICKS, TICK_S, Receipt
from arm_harness.harness.events import Braked
from arm_harness.robot.kinematics import Kinematics
from arm_harness.run.local import local_parts
from arm_harness.run.runner import Runner
from arm_harness.run.setup import Setup
from arm_harness.settings.load import load_settings
from arm_harness.views.statistics import mean, percent, total
from arm_harness.views.tables import Table

TASKS = ("lift", "stack", "sort", "insert")


class Noisy:
    """Answers in joint angles, with independent Gaussian noise on each joint of each row."""

    def __init__(self, parts, robot, noise_deg):
        self.student, self.kinematics = parts.student, Kinematics(robot)
        self.noise_rad = math.radians(noise_deg)
        self.rng = np.random.default_rng(0)

    def reset(self):
        self.student.reset()

    def infer(self, observation):
        action, arm = self.student.infer(observation), observation.arm
        start_rad = arm.joints_rad + (LEAD_TICKS + 1) * TICK_S * arm.joint_speeds_rad_s
        tool = self.kinematics.tool_pose(start_rad)
        path = tool.position_m + action.offsets[:, :3], tool.turned(action.offsets[:, 3:])
        offsets = self.kinematics.solve(start_rad, *path).joints_rad - start_rad
        return replace(
            action, offsets=offsets + self.rng.normal(0, self.noise_rad, offsets.shape), space="joint"
        )


class Slow:
    """A moving arm goes on while it thinks. As on the wall clock, no tick passes for one at rest."""

    def __init__(self, parts, robot, latency_ms):
        self.student, self.simulation, self.controller = parts.student, parts.world, parts.arm.controller
        self.ticks = round(latency_ms / 1000 / TICK_S)

    def reset(self):
        self.student.reset()

    def infer(self, observation):
        for _ in range(self.ticks):
            now = self.simulation.now()
            if self.simulation.stamp_ns(now) < self.simulation.goal_end_ns(0):
                self.controller.send_due_grips()
                self.simulation.run_until(now + 1)
        return self.student.infer(observation)


class Seams:
    """Counts the chunks that followed a moving arm, and those of them that did not make it stop."""

    def __init__(self, counts):
        self.counts, self.last = counts, None

    def __call__(self, event):
        if isinstance(event, Braked):
            self.last = None
        elif isinstance(event, Receipt):
            if self.last and self.last.moving and not event.refusal:
                self.counts["seams"] += 1
                self.counts["joined"] += int(event.commanded.tick - event.steps == self.last.tick)
            if event.refusal:
                self.counts[f"refused for {event.refusal.quantity}"] += 1
            self.last = event.commanded


def run(settings, seeds, wrapper, amount):
    """Each episode's result, with the counts of its seams."""
    setup = Setup.load(settings)
    with local_parts(setup) as parts:
        runner = Runner(setup, replace(parts, student=wrapper(parts, setup.robot, amount)))
        for seed in seeds:
            counts = Counter()
            result = runner.run(seed, [Seams(counts)])
            yield result.as_json() | counts | {"out of steps": result.end_reason == "step_budget"}


def figures(episodes):
    refusals = sorted({name for each in episodes for name in each if name.startswith("refused for")})
    counts = ("chunks", "refused_chunks", "mended_chunks", "out of steps", *refusals)
    return (
        brief(episodes)
        | {"steps": mean(episodes, "steps"), "seams joined %": percent(episodes, "joined", "seams")}
        | {name.replace("_", " "): total(episodes, name) for name in counts}
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["noise", "latency"])
    parser.add_argument("--amounts", type=float, nargs="+", help="degrees or milliseconds")
    parser.add_argument("--tasks", nargs="+", default=TASKS)
    parser.add_argument("--episodes", type=int, default=20)
    parser.add_argument("--seed", type=int, default=16_000)
    parser.add_argument("--review", default="learned")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    args = parser.parse_args()
    flags = {"review": args.review, "transport": "local", "evidence.enabled": False}
    seeds = range(args.seed, args.seed + args.episodes)
    wrapper, usual = {"noise": (Noisy, (0, 0.3)), "latency": (Slow, (0, 300))}[args.study]
    for amount in args.amounts or usual:
        runs = {}
        for task in args.tasks:
            with tempfile.TemporaryDirectory() as store:
                settings = load_settings(None, flags | {"task": task, "store": store}, args.set)
                runs[task] = list(run(settings, seeds, wrapper, amount))
        runs["pooled"] = [each for some in runs.values() for each in some]
        rows = [{"task": task, **figures(some)} for task, some in runs.items()]
        print(Table(f"{args.study} {amount:g}", rows), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
