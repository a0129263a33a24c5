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


def run(task: str, seeds: range, *, review: str, error_m: float = 0.0) -> list[Result]:
    with tempfile.TemporaryDirectory() as store:
        flags = {"task": task, "review": review, "store": store, "evidence.enabled": False}
        setup = Setup.load(load_settings(flags=flags))
        teacher = InlineTeacher(CheckedReviewer(BuiltinReviewer(error_m=error_m)))
        with local_parts(setup) as parts:
            runner = Runner(setup, replace(parts, teacher=teacher))
            return [runner.run(seed) for seed in seeds]


def print_row(task: str, teacher: str, results: list[Result], alone: list[Result]) -> None:
    solved = len([result for result in results if result.success])
    spoiled = len(
        [own for own, result in zip(alone, results, strict=True) if own.success and not result.success]
    )
    calls = sum(result.teacher_calls for result in results)
    tokens = sum(result.tokens for result in results) / max(calls, 1)
    cells = [
        task,
        teacher,
        f"{solved} of {len(results)}",
        spoiled,
        f"{calls / len(results):.1f}",
        f"{tokens:,.0f}",
    ]
    print("|", " | ".join(str(cell) for cell in cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--layouts", type=int, default=30)
    parser.add_argument("--tasks", default="lift,stack,insert,sort")
    parser.add_argument("--errors-mm", default="0,2,4,8")
    parser.add_argument("--first-seed", type=int, default=15_000)
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.layouts)
    print("| task | teacher's error | solved | spoiled | calls an episode | tokens a call |")
    print("|---|---|---|---|---|---|")
    for task in given.tasks.split(","):
        alone = run(task, seeds, review="never")
        print_row(task, "no teacher", alone, alone)
        for error_mm in given.errors_mm.split(","):
            error_m = float(error_mm) / 1000
            results = run(task, seeds, review="learned", error_m=error_m)
            print_row(task, f"{error_mm} mm", results, alone)


if __name__ == "__main__":
    main()
