"""Runs a packed job in this process, on simulators that stay warm from one job to the next."""

import tempfile
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from arm_harness.arbiter.store import Store
from arm_harness.arbiter.stored import dump_experience, parse_experience
from arm_harness.errors import BudgetSpent, StudentError
from arm_harness.harness.budget import Budget, RunFile
from arm_harness.harness.plant import Parts
from arm_harness.robot.profile import load_robot
from arm_harness.rollouts.job import Batch, Packed
from arm_harness.run.envs import open_env
from arm_harness.run.identity import Identity, loaded_in
from arm_harness.run.local import local_parts
from arm_harness.run.runner import Runner
from arm_harness.run.setup import AnySetup, Setup
from arm_harness.settings.load import changed

MAX_WARM = 4
LOOP_ONLY = {
    *("seed", "episodes", "review", "max_loss", "frozen", "shadow", "store", "out", "patch", "budget"),
    *("gates", "trust", "risk", "reuse", "background", "recovery"),
}
"""Settings that neither the simulator, the student nor the teacher reads."""

_warm: dict[Hashable, tuple[AnySetup, Parts, ExitStack]] = {}


def run_packed(packed: Packed) -> Batch:
    job = packed.job
    with tempfile.TemporaryDirectory(prefix="arm-harness-") as scratch:
        setup, parts = _open(packed, Path(scratch))
        if setup.settings.student.is_served:
            with suppress(StudentError):  # The episodes report it.
                parts.student.reset()
        store, key = Store(Path(setup.settings.store)), Identity(setup).key(loaded_in(setup, parts)()).text
        if job.experience:
            store.change(key, lambda _: parse_experience(job.experience))
        folder = store.path.parent
        folder.mkdir(exist_ok=True)
        for name, text in job.store_files.items():
            (folder / Path(name).name).write_text(text, encoding="utf-8")
        runner = Runner(setup, parts, budget=Budget(setup.settings.budget, RunFile(packed.account)))
        play = resolve_name(job.function) if job.function else None
        played = [
            play(runner, setup, seed, job.argument) if play else (runner.run(int(seed)), None)
            for seed in job.seeds
        ]
        if any(result.end_reason == BudgetSpent.end_reason for result, _ in played):
            raise BudgetSpent(f"the budget of ${job.settings.budget:g} is spent; run this again to go on")
        learned = [] if setup.settings.frozen else sorted(folder.glob("*.json"))
        return Batch(
            results=tuple(result for result, _ in played),
            values=tuple(value for _, value in played),
            experience="" if setup.settings.frozen else dump_experience(store.load(key)),
            store_files={path.name: path.read_text(encoding="utf-8") for path in learned},
        )


def cool_down() -> None:
    """Close this process's simulators."""
    while _warm:
        _, (_, _, stack) = _warm.popitem()
        stack.close()


def _open(packed: Packed, scratch: Path) -> tuple[AnySetup, Parts]:
    paths = {key: _placed(*file, scratch / key) for key, file in packed.files.items()}
    of_task = {key.removeprefix("task."): path for key, path in paths.items() if key.startswith("task.")}
    own = {key: str(path) for key, path in paths.items() if not key.startswith("task.")}
    here = {"store": str(scratch / "store"), "transport": "local"}
    settings = changed(packed.job.settings, own | here)
    if settings.env:
        warm_setup, parts = _warmed(packed, open_env(settings))
        return replace(warm_setup, settings=settings), parts
    setup = Setup(settings, packed.task.model_copy(update=of_task), load_robot(settings.robot))
    return setup, _warmed(packed, _simulated(setup))[1]


@contextmanager
def _simulated(setup: Setup) -> Iterator[tuple[AnySetup, Parts]]:
    with local_parts(setup) as parts:
        yield setup, parts


def _placed(path: Path, content: bytes, folder: Path) -> Path:
    """The original where this machine has it, beside whatever it includes. Otherwise a copy."""
    if not (path.is_absolute() and path.is_file() and path.read_bytes() == content):
        folder.mkdir()
        path = folder / path.name
        path.write_bytes(content)
    return path


def _warmed(packed: Packed, opener: AbstractContextManager[tuple[AnySetup, Parts]]) -> tuple[AnySetup, Parts]:
    """`opener` is entered only if no earlier job has opened the same world."""
    files = tuple(file for name, file in packed.files.items() if name not in LOOP_ONLY)
    key = (packed.job.settings.model_dump_json(exclude=LOOP_ONLY), packed.task.model_dump_json(), files)
    if key not in _warm:
        if len(_warm) >= MAX_WARM:
            _, _, oldest = _warm.pop(next(iter(_warm)))
            oldest.close()
        stack = ExitStack()
        _warm[key] = (*stack.enter_context(opener), stack)
    _warm[key] = _warm.pop(key)  # so that the least recently used comes first
    return _warm[key][:2]
