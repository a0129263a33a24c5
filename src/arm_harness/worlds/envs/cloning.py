"""Clones a Meta-World task's scripted expert from few demonstrations, by one rule for all tasks."""

import itertools
import statistics
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from arm_harness.errors import ArmFault
from arm_harness.geometry import Floats
from arm_harness.util.files import write_whole
from arm_harness.worlds.envs.cache import cache_folder, making
from arm_harness.worlds.envs.student import CHUNK_STEPS, VERSION, ClonedStudent, features
from arm_harness.worlds.envs.world import ForeignWorld

DEMONSTRATION_SEEDS = 1_000_000
TRIAL_SEEDS = 1_100_000
COUNTS = (1, 2, 3, 4, 6, 8, 11, 16, 23, 32)
TRIALS = 16
ENOUGH_SOLVED = 10
"""The student gets the first of COUNTS demonstrations with which it solves this many of TRIALS layouts."""
MAX_EXPERT_FAILURES = 20
"""In a row. Some of Meta-World's scripted experts fail now and then."""
HIDDEN = (64, 64)
UPDATES = 2000
BATCH = 48
MIN_SCALE = 0.02
"""A feature that hardly varies in the demonstrations is not magnified beyond this."""


@dataclass(frozen=True, eq=False)
class ExpertRun:
    """Each action of the expert, and the state in which it was chosen."""

    states: Floats
    rows: Floats


def cached_student(world: ForeignWorld, demonstrations: int | None) -> Path:
    """The file of the task's student, which is cloned if this is its first use."""
    task = world.name.partition(":")[2]
    path = cache_folder() / f"students-{VERSION}" / f"{task}-{demonstrations or 'few'}.npz"
    with making(path):
        if not path.exists():
            print(f"Cloning a student for {world.name} (once, under a minute)", file=sys.stderr)
            student = clone(world, demonstrations)
            print(f"It learned from {student.demonstrations} demonstrations: {path}", file=sys.stderr)
            write_whole(path, student.to_bytes())
    return path


def clone(world: ForeignWorld, demonstrations: int | None) -> ClonedStudent:
    source = _demonstrations(world)
    if demonstrations:
        return fit(list(itertools.islice(source, demonstrations)))
    shown: list[ExpertRun] = []
    for count in COUNTS:
        shown += itertools.islice(source, count - len(shown))
        student = fit(shown)
        # A trial that takes twice as long as the expert seldom ends well, and is most of the cost.
        max_steps = 2 * statistics.median_high(len(each.rows) for each in shown)
        if _often_succeeds(world, student, max_steps):
            break
    return student


def fit(shown: list[ExpertRun]) -> ClonedStudent:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor
    from threadpoolctl import threadpool_limits

    inputs = features(np.vstack([each.states for each in shown]))
    targets = np.vstack([_chunks(each.rows) for each in shown])
    mean, scale = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), MIN_SCALE)
    drawn = np.random.default_rng(0).integers(len(inputs), size=UPDATES * BATCH)
    network = MLPRegressor(hidden_layer_sizes=HIDDEN, batch_size=BATCH, max_iter=1, random_state=0)
    # One thread is the fastest at this size, and gives the same weights on any number of cores.
    with threadpool_limits(1), warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        network.fit(((inputs - mean) / scale)[drawn], targets[drawn])
    weights, biases = network.coefs_, network.intercepts_
    weights[0] = weights[0] / scale[:, None]
    biases[0] = biases[0] - mean @ weights[0]
    return ClonedStudent(tuple(np.vstack(layer) for layer in zip(weights, biases, strict=True)), len(shown))


def _chunks(rows: Floats) -> Floats:
    """For each step, that action and the next ones, as one vector. The last action is held."""
    ahead = np.arange(len(rows))[:, None] + np.arange(CHUNK_STEPS)
    chunks: Floats = rows[np.minimum(ahead, len(rows) - 1)].reshape(len(rows), -1)
    return chunks


def _demonstrations(world: ForeignWorld) -> Iterator[ExpertRun]:
    """The expert's successes."""
    assert world.max_steps is not None
    failures = 0
    for seed in itertools.count(DEMONSTRATION_SEEDS):
        world.reset(seed)
        run = world.look_ahead(world.max_steps)
        failures = 0 if run.success else failures + 1
        if run.success:
            yield ExpertRun(np.vstack((world.state, run.states[:-1])), run.rows.astype(np.float64))
        elif failures == MAX_EXPERT_FAILURES:
            raise ArmFault(f"the scripted expert of {world.name} failed {failures} times in a row")


def _often_succeeds(world: ForeignWorld, student: ClonedStudent, max_steps: int) -> bool:
    solved = failed = 0
    while solved < ENOUGH_SOLVED and failed <= TRIALS - ENOUGH_SOLVED:
        if _solves(world, student, TRIAL_SEEDS + solved + failed, max_steps):
            solved += 1
        else:
            failed += 1
    return solved == ENOUGH_SOLVED


def _solves(world: ForeignWorld, student: ClonedStudent, seed: int, max_steps: int) -> bool:
    world.reset(seed)
    for _ in range(0, max_steps, CHUNK_STEPS):
        run = world.step(student.rows(world.state))
        if run.ended:
            return bool(run.success)
    return False
