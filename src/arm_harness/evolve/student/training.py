"""Trains a task's student from demonstrations, and measures a student that runs alone."""

import statistics
import tempfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from arm_harness.errors import BadInput, Fault
from arm_harness.evolve.student.demonstrator import FIRST_SEED, Demonstrator
from arm_harness.evolve.student.samples import Sample
from arm_harness.run.local import open_local
from arm_harness.run.runner import Runner
from arm_harness.run.setup import Setup
from arm_harness.settings.load import changed
from arm_harness.settings.schema import Settings
from arm_harness.util.extras import require_extra
from arm_harness.util.resources import shipped_names

CLEAN_RUNS = 21
CHECK_SEED = FIRST_SEED + 500_000


@dataclass(frozen=True)
class StudentTraining:
    demonstrations: int
    samples: int
    median_steps: int


def train_student(
    setup: Setup,
    weights: Path,
    demonstrations: int,
    chunk_steps: int = 10,
    progress: Callable[[], None] = lambda: None,
) -> StudentTraining:
    """`progress` is called after each demonstration. Those that fail are left out."""
    require_extra("train", "training")
    from arm_harness.evolve.student.cloning import fit
    from arm_harness.evolve.student.weights import Weights

    samples: list[Sample] = []
    kept = 0
    with closing(Demonstrator(setup.task, setup.robot, chunk_steps)) as demonstrator:
        median_steps = _median_steps(demonstrator, setup.task.name)
        for demonstration in demonstrator.successes(demonstrations):
            samples += demonstration.samples
            kept += 1
            progress()
    if not samples:
        raise BadInput(f"no demonstration of {setup.task.name} succeeded")
    robot = setup.settings.robot
    if robot not in shipped_names("robots"):
        robot = str(Path(robot).expanduser().resolve())
    Weights(fit(samples), demonstrations=kept, robot=robot).save(weights)
    return StudentTraining(demonstrations=kept, samples=len(samples), median_steps=median_steps)


def solved_alone(settings: Settings, weights: Path, layouts: int, first_seed: int = CHECK_SEED) -> list[bool]:
    """For each layout, whether these weights solve it with no review."""
    with tempfile.TemporaryDirectory() as store:
        alone = {"review": "never", "evidence.enabled": False, "store": store, "student.path": str(weights)}
        with open_local(changed(settings, alone)) as (setup, parts):
            runner = Runner(setup, parts)
            return [_solves(runner, seed) for seed in range(first_seed, first_seed + layouts)]


def _solves(runner: Runner, seed: int) -> bool:
    result = runner.run(seed)
    if result.is_breakdown:
        raise Fault(result.error)
    return bool(result.success)


def _median_steps(demonstrator: Demonstrator, task_name: str) -> int:
    """Of undisturbed demonstrations. Refuses a task at which most of them fail."""
    runs = [demonstrator.run(FIRST_SEED + index, clean=True) for index in range(CLEAN_RUNS)]
    lengths = [run.steps for run in runs if run.success]
    if len(lengths) < CLEAN_RUNS / 2:
        raise BadInput(
            f"the demonstrator solves {task_name} on only {len(lengths)} of {CLEAN_RUNS} layouts; "
            "check that each object fits the gripper and is within reach"
        )
    return int(statistics.median(lengths))
