"""Runs variants of the settings on the pool: first their learning, then frozen on the layouts asked for."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from arm_harness.benchmark.ledger import Ledger, job_key
from arm_harness.benchmark.plan import Plan
from arm_harness.errors import Fault
from arm_harness.harness.events import Event, Result
from arm_harness.rollouts.job import Batch, Job
from arm_harness.rollouts.pool import Pool
from arm_harness.run.runner import Runner
from arm_harness.settings.load import changed
from arm_harness.settings.schema import Settings
from arm_harness.teacher.contract import Answer, Usage
from arm_harness.teacher.prices import find_price

Changes: TypeAlias = Mapping[str, Any]
Runs: TypeAlias = dict[str, list[dict[str, Any]]]
"""Each variant's results as `sim --json` prints them, with the `store` that each ran on and its `dollars`."""
Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with what is running, the episodes done and their total."""

SEEDS_A_JOB = 5


@dataclass(frozen=True)
class Variant:
    """`learning` is what its experience is learned under, or None for a variant that has none.

    Each of its `stores` learns on a stretch of seeds of its own, and then runs every layout. Variants that
    learn under the same settings share their stores.
    """

    changes: Changes
    learning: Changes | None = None
    stores: int = 1
    by_task: Mapping[str, Changes] = field(default_factory=dict)

    def plus(self, changes: Changes) -> "Variant":
        """With the experience that it had."""
        return replace(self, changes={**self.changes, **changes})

    def relearned(self, changes: Changes) -> "Variant":
        learning = None if self.learning is None else {**self.learning, **changes}
        return replace(self.plus(changes), learning=learning)


@dataclass(frozen=True)
class _VariantJob:
    """One job of a variant's run."""

    label: str
    task: str
    store: int
    job: Job


class Lab:
    def __init__(self, plan: Plan, base: Settings, pool: Pool, folder: Path) -> None:
        self.plan, self.base, self.pool, self.folder = plan, base, pool, folder
        self.progress: Progress = lambda step, done, total: None
        self.ledger = Ledger(folder / "episodes.jsonl")
        price = find_price(base.teacher.model_copy(update={"provider": "builtin"}))
        assert price is not None
        self._price = price

    def settings(self, task: str, changes: Changes) -> Settings:
        """`task` is one of ours, or a foreign world such as `metaworld:reach`."""
        world = "env" if task in self.plan.envs else "task"
        return changed(self.base, {world: task, "evidence.enabled": False, **changes})

    def learn(self, variants: Mapping[str, Variant], tasks: Sequence[str]) -> Runs:
        """The learning episodes of those variants that have any."""
        return self._episodes(self._run("learning", self._learning(variants, tasks)))

    def measure(
        self, title: str, variants: Mapping[str, Variant], tasks: Sequence[str], seeds: Sequence[int]
    ) -> Runs:
        """Every variant on the same layouts."""
        learned = self._run("learning", self._learning(variants, tasks))
        known = {(part.label, part.task, part.store): done["store"] for part, done in learned}
        parts = []
        for task in tasks:
            for label, variant in variants.items():
                changes = {**variant.changes, **variant.by_task.get(task, {}), "frozen": True}
                job = Job(self.settings(task, changes), seeds, function=f"{__name__}:play")
                if variant.learning is None:
                    stretches = (seeds[at : at + SEEDS_A_JOB] for at in range(0, len(seeds), SEEDS_A_JOB))
                    parts += [_VariantJob(label, task, 0, replace(job, seeds=each)) for each in stretches]
                else:  # A frozen run remembers bad news, so its layouts stay in one job.
                    for store in range(variant.stores):
                        parts.append(
                            _VariantJob(label, task, store, replace(job, **known[label, task, store]))
                        )
        return self._episodes(self._run(title, parts))

    def _learning(self, variants: Mapping[str, Variant], tasks: Sequence[str]) -> list[_VariantJob]:
        parts = []
        for task in tasks:
            for label, variant in variants.items():
                if variant.learning is None:
                    continue
                settings = self.settings(task, {**variant.learning, **variant.by_task.get(task, {})})
                for store in range(variant.stores):
                    job = Job(settings, self.plan.learning_seeds(store), function=f"{__name__}:play")
                    parts.append(_VariantJob(label, task, store, job))
        return parts

    def _run(self, title: str, parts: Sequence[_VariantJob]) -> list[tuple[_VariantJob, dict[str, Any]]]:
        """Each part with what it gave. A job runs once, however many parts and runs ask for it."""
        keys = [job_key(part.job) for part in parts]
        jobs = {key: part.job for key, part in zip(keys, parts, strict=True) if self.ledger.get(key) is None}
        missing = list(jobs.items())
        done, total = 0, sum(len(job.seeds) for job in jobs.values())
        if total:
            self.progress(title, done, total)
        for index, batch in self.pool.as_finished(jobs.values()):
            key, job = missing[index]
            self.ledger.put(key, _kept(job, batch))
            done += len(job.seeds)
            self.progress(title, done, total)
        return [(part, self.ledger.get(key)) for key, part in zip(keys, parts, strict=True)]

    def _episodes(self, finished: Sequence[tuple[_VariantJob, dict[str, Any]]]) -> Runs:
        runs: Runs = {}
        for part, done in finished:
            runs.setdefault(part.label, []).extend(
                each | {"store": part.store, "dollars": self._price.cost_usd(Usage(**each["usage"]))}
                for each in done["episodes"]
            )
        return runs


def play(runner: Runner, _setup: object, seed: int, _argument: None) -> tuple[Result, dict[str, int]]:
    """An episode, and its tokens by kind, since each kind has a price of its own."""
    tokens: Counter[str] = Counter()

    def count(event: Event) -> None:
        if isinstance(event, Answer):
            usage = asdict(event.usage)
            tokens.update({kind: usage[kind] for kind in ("uncached", "cached", "written", "output")})

    return runner.run(seed, [count]), dict(tokens)


def _kept(job: Job, batch: Batch) -> dict[str, Any]:
    # The built-in parts fail the same way every time, which is a result. A server's outage is none.
    if {job.settings.teacher.provider, job.settings.student.backend} != {"builtin"}:
        for result in batch.results:
            if result.is_breakdown:
                raise Fault(f"{result.task}, seed {result.seed}: {result.error}; run again to resume")
    episodes = [
        each.as_json() | {"usage": used} for each, used in zip(batch.results, batch.values, strict=True)
    ]
    return {"episodes": episodes, "store": {"experience": batch.experience, "store_files": batch.store_files}}
