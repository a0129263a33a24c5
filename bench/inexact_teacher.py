"""Does an inexact teacher do harm? Success and calls by `teacher.error_m`, beside the student alone.

Each cell starts from an empty store and learns as it goes, so it includes the episodes in which nothing is
yet known about the remedies. With --untold the teacher is as inexact, but nobody has set `teacher.error_m`.

    python bench/inexact_teacher.py [--layouts N] [--tasks lift,stack] [--errors-mm 0,4] [--untold]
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

FIRST_SEED = 15_000


def run(task: str, layouts: int, *, review: str, error_m: float = 0.0, told: bool = True) -> list[Result]:
    with tempfile.TemporaryDirectory() as store:
        flags = {"task": task, "review": review, "store": store, "evidence.enabled": False}
        setup = Setup.load(load_settings(flags=flags | {"teacher.error_m": error_m if told else 0.0}))
        teacher = InlineTeacher(CheckedReviewer(BuiltinReviewer(error_m=error_m)))
        with local_parts(setup) as parts:
            runner = Runner(setup, replace(parts, teacher=teacher))
            return [runner.run(seed) for seed in range(FIRST_SEED, FIRST_SEED + layouts)]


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
    parser.add_argument("--untold", action="store_true")
    given = parser.parse_args()
    print("| task | teacher's error | solved | spoiled | calls an episode | tokens a call |")
    print("|---|---|---|---|---|---|")
    for task in given.tasks.split(","):
        alone = run(task, given.layouts, review="never")
        print_row(task, "no teacher", alone, alone)
        for error_mm in given.errors_mm.split(","):
            error_m = float(error_mm) / 1000
            results = run(task, given.layouts, review="learned", error_m=error_m, told=not given.untold)
            print_row(task, f"{error_mm} mm", results, alone)


if __name__ == "__main__":
    main()
