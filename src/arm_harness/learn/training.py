"""Trains a task's student: demonstrations, behaviour cloning, then a check on other layouts."""

import statistics
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from arm_harness.app.setup import Setup
from arm_harness.core.errors import BadInput
from arm_harness.learn.demonstrator import FIRST_SEED, Demonstrator, Sample

CLEAN_RUNS = 21


@dataclass(frozen=True)
class Training:
    demonstrations: int
    samples: int
    median_steps: int


def train_student(
    setup: Setup,
    weights: Path,
    demonstrations: int,
    chunk_steps: int = 10,
    progress: Callable[[], None] = lambda: None,
) -> Training:
    """`progress` is called after each demonstration. Those that fail are left out."""
    try:
        from arm_harness.learn.cloning import fit, save
    except ImportError as error:
        raise BadInput(f"training needs {error.name}; install this package with its [train] extra") from error
    if not setup.task.goals:
        raise BadInput(f"the task {setup.task.name} has no goals to demonstrate")
    samples: list[Sample] = []
    kept = 0
    with closing(Demonstrator(setup.task, setup.robot, chunk_steps)) as demonstrator:
        runs = [demonstrator.run(FIRST_SEED + i, clean=True) for i in range(CLEAN_RUNS)]
        lengths = [steps for _, steps, success in runs if success]
        if len(lengths) < CLEAN_RUNS / 2:
            raise BadInput(
                f"the demonstrator solves {setup.task.name} on only {len(lengths)} of {CLEAN_RUNS} layouts; "
                "check that each object fits the gripper and is within reach"
            )
        for seed in range(FIRST_SEED, FIRST_SEED + 3 * demonstrations):
            some, _, success = demonstrator.run(seed, clean=False)
            if success:
                samples += some
                kept += 1
                progress()
            if kept == demonstrations:
                break
    if not samples:
        raise BadInput(f"no demonstration of {setup.task.name} succeeded")
    save(fit(samples), weights)
    return Training(kept, len(samples), int(statistics.median(lengths)))
