"""Whether the built-in student learns from its teacher: rounds of review and retraining, beside a control.

    python bench/retraining.py [--task NAME ...] [--episodes N] [--layouts N] [--review MODE]

Each round runs the newest student under review with no trust, and retrains on all rounds so far. The
control does the same with as many episodes that its own student solved with no review. Both then run
alone on the same unseen layouts. Prints a Markdown table, and exits 1 when the pooled gain is short.
"""

import argparse
import itertools
import os
import sys
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from arm_harness.evidence.reader import Recording
from arm_harness.evolve.student.retraining import Retraining
from arm_harness.evolve.student.training import solved_alone
from arm_harness.run import run_episodes
from arm_harness.run.setup import Setup
from arm_harness.settings.load import changed, load_settings
from arm_harness.views.statistics import share_difference
from arm_harness.views.tables import Table

ROUNDS = 3
FIRST_EPISODE_SEED = 1_100_000
SEEDS_A_ROUND = 1_000
TARGET_POINTS = 10


@dataclass
class Round:
    """`reviewed` and `control` say, for each layout, whether the retrained student solves it alone."""

    calls: list[int]
    reviewed: list[bool]
    control: list[bool]


def play(setup, student, review, number, folder):
    """Recorded episodes of one round, for as long as they are asked for, from an empty store."""
    values = {
        "student.path": str(student),
        "review": review,
        "seed": FIRST_EPISODE_SEED + number * SEEDS_A_ROUND,
        "episodes": SEEDS_A_ROUND,
        "store": tempfile.mkdtemp(dir=folder),
        "out": tempfile.mkdtemp(dir=folder),
        "evidence.markers": False,
    }
    return run_episodes(changed(setup.settings, values))


def study(task, options, folder):
    """The shipped student's own score as round 0, and then each round."""
    setup = Setup.load(load_settings(flags={"task": task}))

    def alone(weights):
        return solved_alone(setup.settings, weights, options.layouts, options.first_seed)

    def retrained(retraining, results, weights):
        for result in results:
            retraining.add(Recording.open(Path(result.dir)))
        retraining.write(weights)
        return weights

    student = control_student = setup.task.student
    taught, control = Retraining(setup, student), Retraining(setup, student)
    control.demonstrations = taught.demonstrations
    before = alone(student)
    yield Round(calls=[], reviewed=before, control=before)
    for number in range(1, ROUNDS + 1):
        results = list(
            itertools.islice(play(setup, student, options.review, number, folder), options.episodes)
        )
        student = retrained(taught, results, folder / "reviewed.onnx")

        with closing(play(setup, control_student, "never", number, folder)) as unreviewed:
            solved = (each for each in unreviewed if each.success)
            as_many = list(itertools.islice(solved, taught.used.total() - control.used.total()))
        control_student = retrained(control, as_many, folder / "control.onnx")
        calls = [result.teacher_calls for result in results]
        yield Round(calls=calls, reviewed=alone(student), control=alone(control_student))


def figures(task, number, row):
    return {
        "task": task,
        "round": number,
        "calls an episode": fmean(row.calls) if row.calls else "",
        "layouts": len(row.reviewed),
        "solved alone, after review": sum(row.reviewed),
        "solved alone, control": sum(row.control),
    }


def gain(ours, theirs):
    return share_difference(np.subtract(ours, theirs, dtype=float)).times(100)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--task", nargs="+", default=["lift", "insert", "stack", "sort"])
    parser.add_argument("--episodes", type=int, default=10, help="reviewed in each round")
    parser.add_argument("--layouts", type=int, default=40, help="on which each student runs alone")
    parser.add_argument("--first-seed", type=int, default=17_000)
    parser.add_argument("--review", default="learned")
    options = parser.parse_args()

    rows = []
    pooled = [Round(calls=[], reviewed=[], control=[]) for _ in range(ROUNDS + 1)]
    for task in options.task:
        with tempfile.TemporaryDirectory() as folder:
            for number, row in enumerate(study(task, options, Path(folder))):
                rows.append(figures(task, number, row))
                pooled[number].calls += row.calls
                pooled[number].reviewed += row.reviewed
                pooled[number].control += row.control
    rows += [figures("pooled", number, row) for number, row in enumerate(pooled)]
    first, last = pooled[0], pooled[-1]
    gains = {
        "reviewed, over the shipped student": gain(last.reviewed, first.reviewed),
        "control, over the shipped student": gain(last.control, first.control),
        "reviewed, over the control": gain(last.reviewed, last.control),
    }
    print(Table("Each round", rows), Table("Gains in points, paired", [gains]), sep="\n\n")
    return 0 if gain(last.reviewed, first.reviewed).value >= TARGET_POINTS else 1


if __name__ == "__main__":
    sys.exit(main())
