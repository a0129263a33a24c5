"""Does an inexact teacher do harm? Success and calls by its error, beside the student alone.

Nobody states the error. Each cell starts from an empty store, so it includes the calls that measure it.
An episode takes about half a second of one core.

    python bench/inexact_teacher.py [--layouts N] [--first-seed N] [--tasks lift,stack] [--errors-mm 0,4]
"""

import argparse
import tempfile
from dataclasses import replace

from arm_harness.harness.events import Result
from arm_harness.run.local import local_parts
from arm_harness.run.runner import Runner
from arm_harness.run.setup import Setup
from arm_harness.settings.load import load_settings
from arm_harness.teacher.builtin.reviewer import BuiltinReviewer
from arm_harness.teacher.calls import CheckedReviewer, InlineTeacher
from arm_harness.views.tables import Row, Table


def run(task: str, seeds: range, *, review: str, error_m: float = 0.0) -> list[Result]:
    with tempfile.TemporaryDirectory() as store:
        flags = {"task": task, "review": review, "store": store, "evidence.enabled": False}
        setup = Setup.load(load_settings(flags=flags))
        teacher = InlineTeacher(CheckedReviewer(BuiltinReviewer(error_m=error_m)))
        with local_parts(setup) as parts:
            runner = Runner(setup, replace(parts, teacher=teacher))
            return [runner.run(seed) for seed in seeds]


def figures(task: str, teacher: str, results: list[Result], alone: list[Result]) -> Row:
    calls = sum(result.teacher_calls for result in results)
    pairs = zip(alone, results, strict=True)
    return {
        "task": task,
        "teacher's error": teacher,
        "solved": sum(bool(result.success) for result in results),
        "spoiled": sum(bool(own.success and not result.success) for own, result in pairs),
        "calls an episode": calls / len(results),
        "tokens a call": sum(result.tokens for result in results) / max(calls, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--layouts", type=int, default=30)
    parser.add_argument("--tasks", default="lift,stack,insert,sort")
    parser.add_argument("--errors-mm", default="0,2,4,8")
    parser.add_argument("--first-seed", type=int, default=15_000)
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.layouts)
    for task in given.tasks.split(","):
        alone = run(task, seeds, review="never")
        rows = [figures(task, "no teacher", alone, alone)]
        for error_mm in given.errors_mm.split(","):
            results = run(task, seeds, review="learned", error_m=float(error_mm) / 1000)
            rows.append(figures(task, f"{error_mm} mm", results, alone))
        print(Table(f"Of {len(seeds)} layouts", rows), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
