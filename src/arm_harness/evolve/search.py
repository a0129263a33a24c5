"""The loop: training seeds propose, validation seeds select, and test seeds are only reported."""

import time
from collections.abc import Callable, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Literal, NamedTuple

from arm_harness import __version__
from arm_harness.errors import BadInput
from arm_harness.evolve.candidate import LEARNING_MODES, Candidate, digest
from arm_harness.evolve.engineer import BuiltinEngineer, Commission, Engineer
from arm_harness.evolve.lineage import Attempt, CandidateScore, Folder, Lineage, Version
from arm_harness.evolve.model_engineer import ModelEngineer
from arm_harness.evolve.packets import Packet, troubled
from arm_harness.evolve.policy import load_policy
from arm_harness.evolve.scoring import CandidateScorer, Trial, gain
from arm_harness.programs.patches.patch import Patch
from arm_harness.rollouts.pool import Pool
from arm_harness.settings.evolve import EngineerSettings, EvolveSettings
from arm_harness.settings.load import flatten
from arm_harness.settings.schema import Settings
from arm_harness.teacher.contract import FailedCall
from arm_harness.util.rng import keyed_rng

FIRST_RUNG = 4
FINALISTS = 2
NOT_FOR_SIM = {"seed", "episodes", "out", "patch", "evolve"}


class SeedSets(NamedTuple):
    training: range
    validation: range
    test: range


class Contender(NamedTuple):
    """A candidate in this turn, and the record of how it fares."""

    candidate: Candidate
    attempt: Attempt


def search(settings: Settings, pool: Pool, folder: Folder, say: Callable[[str], None]) -> Lineage:
    """Call it while the folder is locked. It goes on from whatever the folder holds."""
    seeds = _seeds(settings)
    scorer = CandidateScorer(settings, pool, folder.cache)
    start = Patch.load(Path(settings.patch), scorer.setup.brief).source if settings.patch else ""
    spans = [seeds.training[0], len(seeds.training), seeds.validation[0], len(seeds.validation)]
    fresh = Lineage(
        release=__version__,
        identity=digest([scorer.identity, start, spans, settings.hardware.enabled]),
        hardware=settings.hardware.enabled,
        settings=flatten(settings.model_dump(mode="json", exclude_defaults=True, exclude=NOT_FOR_SIM)),
        versions=[Version(id=0, candidate=Candidate(patch=start))],
    )
    return Search(settings.evolve, seeds, scorer, folder, folder.resume(fresh), say).run()


class Search:
    def __init__(
        self,
        evolve: EvolveSettings,
        seeds: SeedSets,
        scorer: CandidateScorer,
        folder: Folder,
        lineage: Lineage,
        say: Callable[[str], None],
    ) -> None:
        self._evolve, self._seeds, self._scorer = evolve, seeds, scorer
        self._folder, self.lineage, self._say = folder, lineage, say
        self._review, self._engineer = scorer.settings.review, _engineer(evolve.engineer)
        self._kinds = [kind for kind in evolve.search if kind == "patch" or self._review != "never"]
        self._saved_s = time.monotonic()

    def run(self) -> Lineage:
        lineage = self.lineage
        self._save()
        while lineage.turns < self._evolve.rounds * len(self._kinds):
            self._turn(self._kinds[lineage.turns % len(self._kinds)])
            lineage.turns += 1
            lineage.pending = None
            self._save()
        if self._seeds.test:
            for version in (lineage.versions[0], lineage.versions[lineage.head]):
                version.test = CandidateScore.of(self._play(version.candidate, self._seeds.test))
        self._save()
        return lineage

    def _turn(self, kind: Literal["patch", "settings"]) -> None:
        lineage, current = self.lineage, self.lineage.versions[self.lineage.head].candidate
        # One patch's experience says little about another, so screening reviews every chunk.
        review = "always" if kind == "patch" and self._review != "never" else self._review
        packets = self._scorer.run([Trial(current, review)], self._seeds.training)[0]
        self._say(f"turn {lineage.turns + 1}, {kind}: training under {review}, {CandidateScore.of(packets)}")
        if review == "never" and not troubled(packets):
            return
        entries = [
            Contender(each, Attempt(turn=lineage.turns, parent=lineage.head, title=each.title))
            for each in self._candidates(kind, current, packets)
        ]
        for candidate, attempt in entries:
            attempt.problem = self._scorer.problem(candidate)
        valid = [each for each in entries if not each.attempt.problem]
        finalists = self._screen(valid, current, review, packets)
        kept = next(filter(None, (self._validated(*each) for each in finalists)), None)
        for _, attempt in entries:
            score = f"{attempt.training:+.2f} on {attempt.training_episodes} seeds"
            selected = "" if attempt.validation is None else f", {attempt.validation:+.2f} in validation"
            self._say(f"  {attempt.title}: {attempt.problem or score}{selected}")
        lineage.attempts += [attempt for _, attempt in entries]
        if kept:
            self._say(f"kept as version {kept.id}: {kept.candidate.title}; validation, {kept.validation}")
            lineage.versions.append(kept)
            lineage.head = kept.id
            if not lineage.hardware:
                lineage.adopted = kept.id

    def _candidates(
        self, kind: Literal["patch", "settings"], current: Candidate, packets: Sequence[Packet]
    ) -> list[Candidate]:
        lineage = self.lineage
        if lineage.pending is None:
            tried = [each.model_copy(update={"validation": None}) for each in lineage.attempts]
            tried = [each for each in tried if each.parent == lineage.head or each.training < 0]
            commission = Commission(
                kind=kind,
                setup=self._scorer.setup,
                current=current,
                packets=packets,
                tried=tried,
                count=self._evolve.candidates,
                rng=keyed_rng(self._seeds.training[0], "engineer", lineage.turns),
            )
            usage = None
            try:
                lineage.pending, usage = self._engineer.propose(commission)
            except FailedCall as failure:
                usage = failure.usage
                raise
            finally:
                if usage:
                    lineage.engineer.add(1, usage)
                self._save()
        return lineage.pending

    def _screen(
        self, entries: list[Contender], current: Candidate, review: str, packets: list[Packet]
    ) -> list[Contender]:
        """Successive halving: twice the seeds for the better half. Troubled seeds come early."""
        bad = troubled(packets)
        mixed = zip_longest(bad[::2], bad[1::2], [each for each in packets if each not in bad])
        ordered, count = [each for each in chain.from_iterable(mixed) if each], FIRST_RUNG
        while entries:
            unpatched = ordered[:count]
            trials = [Trial(candidate, review, current) for candidate, _ in entries]
            batches = self._scorer.run(trials, [each.seed for each in unpatched])
            for (_, attempt), patched in zip(entries, batches, strict=True):
                attempt.training = gain(patched, unpatched, self._evolve)
                attempt.training_episodes = len(patched)
                attempt.problem = _hook_error(patched)
            gaining = [each for each in entries if each.attempt.training > 0]
            gaining.sort(key=lambda each: -each.attempt.training)
            entries = gaining[: max(len(entries) // 2, FINALISTS)]
            if count >= len(ordered):
                break
            count *= 2
        return entries[:FINALISTS]

    def _validated(self, candidate: Candidate, attempt: Attempt) -> Version | None:
        """The next version, if it gains enough, solves as many, and breaks no more for good."""
        parent = self.lineage.versions[self.lineage.head]
        unpatched, patched = (
            self._play(each, self._seeds.validation) for each in (parent.candidate, candidate)
        )
        before, after = CandidateScore.of(unpatched), CandidateScore.of(patched)
        parent.validation = before
        attempt.validation = gain(patched, unpatched, self._evolve)
        attempt.problem = _hook_error(patched)
        no_worse = after.solved >= before.solved and after.irreversible <= before.irreversible
        if attempt.validation < self._evolve.min_gain or not no_worse:
            return None
        return Version(
            id=len(self.lineage.versions),
            parent=parent.id,
            candidate=candidate,
            diff=candidate.diff(parent.candidate),
            gain=attempt.validation,
            validation=after,
        )

    def _play(self, candidate: Candidate, seeds: Sequence[int]) -> list[Packet]:
        return self._scorer.run([Trial(candidate, self._review)], seeds)[0]

    def _save(self) -> None:
        now_s = time.monotonic()
        self.lineage.wall_s += now_s - self._saved_s
        self._saved_s = now_s
        self.lineage.rollouts = self._scorer.spent
        self._folder.save(self.lineage)


def _seeds(settings: Settings) -> SeedSets:
    evolve = settings.evolve
    training = range(settings.seed, settings.seed + settings.episodes)
    validation = range(evolve.validation_seed, evolve.validation_seed + evolve.validation_episodes)
    test = range(evolve.test_seed, evolve.test_seed + evolve.test_episodes)
    learning = range(evolve.learning_episodes if settings.mode.name in LEARNING_MODES else 0)
    used = {"training": training, "learning": learning}
    for name, held_out in (("validation", validation), ("test", test)):
        for other, seeds in used.items():
            if range(max(seeds.start, held_out.start), min(seeds.stop, held_out.stop)):
                raise BadInput(f"the {name} seeds overlap the {other} seeds; move evolve.{name}_seed")
        used[name] = held_out
    return SeedSets(training, validation, test)


def _engineer(engineer: EngineerSettings) -> Engineer:
    if engineer.provider == "builtin":
        return BuiltinEngineer(load_policy(engineer.weights))
    return ModelEngineer(engineer)


def _hook_error(packets: Sequence[Packet]) -> str:
    return next((each.hook_error for each in packets if each.hook_error), "")
