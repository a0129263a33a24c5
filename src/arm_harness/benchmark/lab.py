"""Runs variants of the settings on the pool: first their learning, then frozen on the layouts asked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from arm_harness.benchmark.ledger import Ledger, job_key
from arm_harness.benchmark.plan import Plan
from arm_harness.errors import Fault
from arm_harness.rollouts.job import Batch, Job
from arm_harness.rollouts.pool import Pool
from arm_harness.settings.load import changed
from arm_harness.settings.schema import Settings

Changes: TypeAlias = Mapping[str, Any]
Episodes: TypeAlias = list[dict[str, Any]]
"""Results as `sim --json` prints them, task by task and then seed by seed."""
Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with what is running, the episodes done and their total."""

SEEDS_A_JOB = 5


@dataclass(frozen=True)
class Variant:
    """`learning` is what its experience is learned under, or None for a variant that has none."""

    changes: Changes
    learning: Changes | None = None
    by_task: Mapping[str, Changes] = field(default_factory=dict)
    learning_run: int = 0
    """Run n learns on the n-th stretch of seeds from 0."""

    def plus(self, changes: Changes) -> "Variant":
        """With the experience that it had."""
        return replace(self, changes={**self.changes, **changes})

    def relearned(self, changes: Changes) -> "Variant":
        learning = None if self.learning is None else {**self.learning, **changes}
        return replace(self.plus(changes), learning=learning)


class Lab:
    def __init__(self, plan: Plan, base: Settings, pool: Pool, folder: Path) -> None:
        self.plan, self.base, self.pool, self.folder = plan, base, pool, folder
        self.progress: Progress = lambda step, done, total: None
        self.ledger = Ledger(folder / "episodes.jsonl")

    def settings(self, task: str, changes: Changes) -> Settings:
        """`task` is one of ours, or a foreign world such as `metaworld:reach`."""
        world = "env" if task in self.plan.envs else "task"
        return changed(self.base, {world: task, "evidence.enabled": False, **changes})

    def learn(self, variants: Sequence[Variant], tasks: Sequence[str]) -> list[dict[str, dict[str, Any]]]:
        """For each variant and task, its learning `episodes` and what they left in the store."""
        count, jobs = self.plan.learning_episodes, {}
        keys: list[dict[str, str]] = [{} for _ in variants]
        for variant, key_of in zip(variants, keys, strict=True):
            for task in tasks if variant.learning is not None else ():
                first = variant.learning_run * count
                settings = self.settings(task, {**(variant.learning or {}), "frozen": False})
                job = Job(settings, range(first, first + count))
                key_of[task] = job_key(job)
                jobs[key_of[task]] = job
        missing = [(key, job) for key, job in jobs.items() if self.ledger.get(key) is None]

        def keep(key: str, batch: Batch) -> None:
            store = {"experience": batch.experience, "store_files": batch.store_files}
            self.ledger.put(key, {"episodes": [each.as_json() for each in batch.results], "store": store})

        self._run("learning", missing, keep)
        return [{task: self.ledger.get(key) for task, key in key_of.items()} for key_of in keys]

    def measure(
        self, title: str, variants: Mapping[str, Variant], tasks: Sequence[str], seeds: Sequence[int]
    ) -> dict[str, Episodes]:
        """Every variant on the same layouts."""
        learned = self.learn(list(variants.values()), tasks)
        keys: dict[str, list[str]] = {label: [] for label in variants}
        jobs: dict[str, Job] = {}
        for task in tasks:
            for (label, variant), known in zip(variants.items(), learned, strict=True):
                changes = {**variant.changes, **variant.by_task.get(task, {}), "frozen": True}
                job = Job(self.settings(task, changes), (), **(known[task]["store"] if known else {}))
                key = job_key(job)
                keys[label].append(key)
                jobs[key] = job
        missing = []
        for key, job in jobs.items():
            left = [seed for seed in seeds if self.ledger.get(f"{key}/{seed}") is None]
            parts = (left[first : first + SEEDS_A_JOB] for first in range(0, len(left), SEEDS_A_JOB))
            missing += [(key, replace(job, seeds=part)) for part in parts]

        def keep(key: str, batch: Batch) -> None:
            for result in batch.results:
                self.ledger.put(f"{key}/{result.seed}", result.as_json())

        self._run(title, missing, keep)
        return {
            label: [self.ledger.get(f"{key}/{seed}") for key in some for seed in seeds]
            for label, some in keys.items()
        }

    def _run(self, title: str, jobs: Sequence[tuple[str, Job]], keep: Callable[[str, Batch], None]) -> None:
        if not jobs:
            return
        done, total = 0, sum(len(job.seeds) for _, job in jobs)
        self.progress(title, done, total)
        for index, batch in self.pool.as_finished(job for _, job in jobs):
            key, job = jobs[index]
            # The built-in parts fail the same way every time, which is a result. A server's outage is none.
            if {job.settings.teacher.provider, job.settings.student.backend} != {"builtin"}:
                for result in batch.results:
                    if result.is_breakdown:
                        raise Fault(f"{result.task}, seed {result.seed}: {result.error}; run again to resume")
            keep(key, batch)
            done += len(job.seeds)
            self.progress(title, done, total)
