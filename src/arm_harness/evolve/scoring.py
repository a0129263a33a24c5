"""Runs candidates on seeds, each pair at most once, and compares them seed by seed."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel

from arm_harness import __version__
from arm_harness.errors import BadInput, Fault
from arm_harness.evolve.candidate import LEARNING_MODES, Candidate, digest
from arm_harness.evolve.packets import PLAY, Packet
from arm_harness.harness.events import Result
from arm_harness.programs.patches.patch import Patch
from arm_harness.rollouts.job import Job
from arm_harness.rollouts.pool import Pool
from arm_harness.run.identity import experience_key
from arm_harness.run.setup import Setup
from arm_harness.settings.evolve import EvolveSettings
from arm_harness.settings.load import changed
from arm_harness.settings.schema import Settings
from arm_harness.teacher.contract import Usage

CACHE_VERSION = 1
SEEDS_A_JOB = 8
"""A kill loses no more than this many episodes a worker."""
NOT_THE_EPISODE = {"out", "store", "seed", "episodes", "evolve", "evidence"}


class Spent(BaseModel):
    episodes: int = 0
    calls: int = 0
    tokens: int = 0
    cost_usd: float = 0.0
    priced: bool = True

    def add(self, calls: int, paid: Packet | Usage) -> None:
        self.calls += calls
        self.tokens += paid.tokens
        self.cost_usd += paid.cost_usd
        self.priced &= paid.priced


@dataclass(frozen=True)
class Trial:
    """A candidate under one review mode, with the experience that `learner` gathers."""

    candidate: Candidate
    review: str
    learner: Candidate | None = None


class CandidateScorer:
    """It takes all the settings, since a candidate is a change to them. A `cache` outlives the process."""

    def __init__(self, settings: Settings, pool: Pool, cache: Path | None = None) -> None:
        simulated = {"transport": "local", "hardware.enabled": False, "evidence.enabled": False}
        self.settings = changed(settings, simulated | {"patch": "", "frozen": True})
        self.setup, self._pool, self._cache = Setup.load(self.settings), pool, cache
        self.identity = digest([
            __version__,
            self.settings.model_dump(mode="json", exclude=NOT_THE_EPISODE),
            self.setup.task.model_dump(mode="json", exclude={"scene", "student"}),
            experience_key(self.setup),
        ])  # fmt: skip
        self.spent = Spent()
        self._packets: dict[str, Packet] = {}
        self._experiences: dict[str, str] = {}
        if cache and cache.exists():
            for line in cache.read_text(errors="replace").splitlines():
                # A kill can leave half a line. What cannot be read is run again.
                with suppress(ValueError, LookupError, TypeError):
                    self._remember(json.loads(line))

    def problem(self, candidate: Candidate) -> str:
        """Why the candidate is invalid, or an empty string."""
        try:
            candidate.settings(self.settings)
            Patch.checked(candidate.patch, self.setup.brief)
        except BadInput as error:
            return str(error)
        return ""

    def run(self, trials: Sequence[Trial], seeds: Sequence[int]) -> list[list[Packet]]:
        """For each trial, a packet for each seed."""
        keys = [self._key(trial) for trial in trials]
        jobs: list[tuple[str, Job]] = []
        for key, trial in dict(zip(keys, trials, strict=True)).items():
            missing = [seed for seed in seeds if f"{key}:{seed}" not in self._packets]
            experience = self._experience(trial) if missing else ""
            jobs += [
                (key, self._job(trial.candidate, trial.review, missing[at : at + SEEDS_A_JOB], experience))
                for at in range(0, len(missing), SEEDS_A_JOB)
            ]
        for index, batch in self._pool.as_finished([job for _, job in jobs]):
            _need_no_fault(batch.results)
            self._record({"key": jobs[index][0], "packets": batch.values})
        return [[self._packets[f"{key}:{seed}"] for seed in seeds] for key in keys]

    def _key(self, trial: Trial) -> str:
        return digest([self.identity, trial.candidate.key, trial.review, self._learner(trial)[0]])

    def _learner(self, trial: Trial) -> tuple[str, Candidate | None]:
        if trial.review.partition(":")[0] not in LEARNING_MODES:
            return "", None
        # Experience belongs to a patch and a teacher, and outlives a change of thresholds.
        whose = trial.learner or trial.candidate
        told = {key: value for key, value in whose.changes.items() if key.startswith("teacher.")}
        learner = Candidate(patch=whose.patch, changes=told)
        return digest([self.identity, learner.key, self.settings.evolve.learning_episodes]), learner

    def _experience(self, trial: Trial) -> str:
        key, learner = self._learner(trial)
        if learner and key not in self._experiences:
            seeds = range(self.settings.evolve.learning_episodes)
            (batch,) = self._pool.run([self._job(learner, trial.review, seeds, "", frozen=False)])
            _need_no_fault(batch.results)
            self._record({"key": key, "packets": batch.values, "experience": batch.experience})
        return self._experiences.get(key, "")

    def _job(
        self, candidate: Candidate, review: str, seeds: Sequence[int], experience: str, frozen: bool = True
    ) -> Job:
        settings = changed(candidate.settings(self.settings), {"review": review, "frozen": frozen})
        texts = {"patch": candidate.patch} if candidate.patch else {}
        return Job(settings, seeds, experience=experience, texts=texts, function=PLAY)

    def _record(self, entry: dict[str, object]) -> None:
        entry = {"version": CACHE_VERSION} | entry
        if self._cache:
            with self._cache.open("a") as file:
                file.write(f"\n{json.dumps(entry)}")
        self._remember(entry)

    def _remember(self, entry: dict[str, object]) -> None:
        if entry["version"] != CACHE_VERSION or not isinstance(entry["packets"], list | tuple):
            return
        for packet in map(Packet.model_validate, entry["packets"]):
            self._packets[f"{entry['key']}:{packet.seed}"] = packet
            self.spent.episodes += 1
            self.spent.add(packet.calls, packet)
        if "experience" in entry:
            self._experiences[str(entry["key"])] = str(entry["experience"])


def gain(patched: Sequence[Packet], unpatched: Sequence[Packet], evolve: EvolveSettings) -> float:
    """The patched batch's mean reward less the unpatched one's, on the same seeds. Zero if a hook failed."""
    if any(each.hook_error for each in patched):
        return 0.0
    usual = max(fmean(getattr(each, evolve.cost) for each in unpatched), 1.0)

    def reward(batch: Sequence[Packet]) -> float:
        solved = fmean(1.0 if each.success else 0.0 for each in batch)
        return solved - evolve.cost_weight * fmean(getattr(each, evolve.cost) for each in batch) / usual

    return round(reward(patched) - reward(unpatched), 9)


def _need_no_fault(results: Sequence[Result]) -> None:
    """A teacher or student that is down says nothing about a candidate."""
    for result in results:
        if result.is_breakdown:
            raise Fault(f"{result.error}; run the same command again to resume")
