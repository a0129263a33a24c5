"""What has been learned about one setup, and how an episode's lessons change it. Every part is bounded."""

from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from arm_harness.arbiter.audits import Audit, AuditBook
from arm_harness.arbiter.change import MAX_SCENES
from arm_harness.arbiter.doubts import after_news
from arm_harness.arbiter.outcomes import MAX_ENDINGS, EpisodeEnding
from arm_harness.arbiter.outliers import spread
from arm_harness.arbiter.risk_model import Case
from arm_harness.arbiter.stages import Example, reach, thinned
from arm_harness.arbiter.trust import Record
from arm_harness.geometry import Floats
from arm_harness.settings.review import TrustSettings
from arm_harness.util.rng import keyed_rng

Move: TypeAlias = tuple[float, float, float, float, float]
"""One motion of a correction, relative to the tool: x, y, z, a turn, and a gripper width or -1."""

MAX_STAGES = 32
MAX_MOVES = 8
MAX_RETIRED = 64
MAX_LENGTHS = 40
MAX_CASES = 900
MAX_LAYOUTS = 1000
MAX_REMEDIES = 256
MAX_RELATIVES = 16
MAX_EVIDENCE_CHARS = 160
SUCCESSES_TO_RETIRE = 2
RETIRE_RADIUS = 0.5
"""A success counts against a failure within this share of the stage's reach."""


@dataclass
class Stage:
    """`lengths` holds the steps that its latest visits took."""

    record: Record = field(default_factory=Record)
    examples: list[Example] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)


@dataclass(eq=False)
class Failure:
    """`mended_by` is the correction, if it ran whole and the next review found all well."""

    stage: str
    features: Floats
    tool_m: Floats
    evidence: str
    successes: int = 0
    episode: int = 0
    mended_by: tuple[Move, ...] = ()


@dataclass(frozen=True, eq=False)
class ChunkLesson:
    """A chunk that was refused or went wrong, or one that was approved, ran whole and was confirmed."""

    stage: str
    features: Floats
    ok: bool
    contact: bool = False
    tool_m: Floats = field(default_factory=lambda: np.zeros(3))
    evidence: str = ""
    mended_by: tuple[Move, ...] = ()


@dataclass
class Lessons:
    """All that one episode taught. `change` says how the world was found to have changed, if it was.

    `owed` is what a check still needs, if this episode changed that. `refusals` is news of refused chunks.
    """

    judged: list[ChunkLesson] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    lengths: list[tuple[str, int]] = field(default_factory=list)
    audits: list[Audit] = field(default_factory=list)
    retired: list[str] = field(default_factory=list)
    remedies: list[tuple[str, bool]] = field(default_factory=list)
    teacher_error_m: float | None = None
    steps: int = 0
    layout: str = ""
    scene: tuple[float, ...] = ()
    ending: EpisodeEnding | None = None
    shape: tuple[int, int] | None = None
    surprise: float = 0.0
    change: str = ""
    success: bool | None = None
    reviewed: bool = True
    owed: int | None = None
    refusals: list[tuple[str, bool]] = field(default_factory=list)


@dataclass
class Experience:
    """`retired` has the episode in which each learned node last failed an audit.

    `endings`, `lengths`, `layouts` and `scenes` describe the latest episodes: their outcomes, steps, names
    and mean colours.
    `change` is the last change that was noticed, with its episode. `owed` and `refused` are a run's doubts.
    `relatives` are the keys of the setups that it borrows from, until a change is noticed.
    """

    episodes: int = 0
    stages: dict[str, Stage] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    audits: AuditBook = field(default_factory=AuditBook)
    retired: dict[str, int] = field(default_factory=dict)
    cases: list[Case] = field(default_factory=list)
    endings: list[EpisodeEnding] = field(default_factory=list)
    remedies: dict[str, Record] = field(default_factory=dict)
    teacher_error_m: float | None = None
    lengths: list[int] = field(default_factory=list)
    layouts: list[str] = field(default_factory=list)
    scenes: list[tuple[float, ...]] = field(default_factory=list)
    shape: tuple[int, int] | None = None
    surprise: float = 0.0
    change: tuple[int, str] | None = None
    scored: int = 0
    solved: int = 0
    owed: int = 0
    refused: list[str] = field(default_factory=list)
    relatives: list[str] = field(default_factory=list)

    def scale(self, has_units: bool) -> Floats | float:
        """What situations are divided by before distances between them are taken."""
        situations = [example.features for stage in self.stages.values() for example in stage.examples]
        return 1.0 if has_units or not situations else spread(np.array(situations))

    def learn(self, lessons: Lessons, settings: TrustSettings, has_units: bool = True) -> None:
        if lessons.success is not None:
            self.scored, self.solved = self.scored + 1, self.solved + lessons.success
        if lessons.teacher_error_m is not None:
            self.teacher_error_m = lessons.teacher_error_m
        if lessons.owed is not None:
            self.owed = lessons.owed
        if lessons.change:
            self.change = (self.episodes, lessons.change)
        repeated = lessons.layout in self.layouts
        if lessons.ending and (lessons.ending.blame or not repeated):
            self.endings = [*self.endings, lessons.ending][-MAX_ENDINGS:]
        if lessons.steps and not repeated:
            self.lengths = [*self.lengths, lessons.steps][-MAX_LENGTHS:]
        if not (lessons.reviewed or lessons.ending):
            # Its layout has not vouched for anything yet, and may still.
            self.episodes += 1
            return
        self.refused, self.surprise = after_news(self.refused, lessons.refusals), lessons.surprise
        if repeated:
            lessons = self._fresh_bad_news(lessons)
        self._learn_stages(lessons, settings, self.scale(has_units))
        self._learn_risk(lessons)
        self._learn_remedies(lessons, settings)
        self.shape = self.shape or lessons.shape
        if not repeated:
            self._count_episode(lessons)

    def _fresh_bad_news(self, lessons: Lessons) -> Lessons:
        """A layout vouches only once, but a fault that it shows for the first time still counts."""
        failed = {each.features.astype(np.float32).tobytes() for each in self.failures}
        refused = {each.signals.astype(np.float32).tobytes() for each in self.cases}
        return Lessons(
            judged=[
                each
                for each in lessons.judged
                if not each.ok and each.features.astype(np.float32).tobytes() not in failed
            ],
            cases=[
                each
                for each in lessons.cases
                if each.refused and each.signals.astype(np.float32).tobytes() not in refused
            ],
            retired=lessons.retired,
        )

    def _learn_stages(self, lessons: Lessons, settings: TrustSettings, scale: Floats | float) -> None:
        reaches = {
            name: reach(stage.examples, scale) for name, stage in self.stages.items() if stage.examples
        }
        for lesson in lessons.judged:
            stage = self._stage(lesson.stage)
            stage.record = stage.record.after(lesson.ok, settings)
            if lesson.ok:
                stage.examples.append(Example(lesson.features, lesson.contact, self.episodes))
                self._retire_near(lesson, RETIRE_RADIUS * reaches.get(lesson.stage, 0.0), scale)
            else:
                self.failures.append(self._failure(lesson))
        for name, steps in lessons.lengths:
            if name in self.stages:
                self.stages[name].lengths = [*self.stages[name].lengths, steps][-MAX_LENGTHS:]
        for stage in self.stages.values():
            stage.examples = thinned(stage.examples, settings.examples, scale)
        del self.failures[: max(len(self.failures) - settings.failures, 0)]
        for audit in lessons.audits:
            self.audits.add(audit)
        retired = self.retired | dict.fromkeys(lessons.retired, self.episodes)
        self.retired = dict(sorted(retired.items(), key=lambda item: item[1])[-MAX_RETIRED:])

    def _learn_risk(self, lessons: Lessons) -> None:
        self.cases += [replace(case, episode=self.episodes) for case in lessons.cases]
        if len(self.cases) > MAX_CASES:
            # At random, since dropping by age or by verdict would change what the cases say of the risk.
            kept = keyed_rng(self.episodes, "cases").choice(len(self.cases), MAX_CASES, replace=False)
            self.cases = [self.cases[index] for index in sorted(kept)]

    def _learn_remedies(self, lessons: Lessons, settings: TrustSettings) -> None:
        for name, worked in lessons.remedies:
            self.remedies[name] = self.remedies.pop(name, Record()).after(worked, settings)
        self.remedies = dict(list(self.remedies.items())[-MAX_REMEDIES:])

    def _count_episode(self, lessons: Lessons) -> None:
        self.episodes += 1
        if lessons.layout:
            self.layouts = [*self.layouts, lessons.layout][-MAX_LAYOUTS:]
        if lessons.scene:
            self.scenes = [*self.scenes, lessons.scene][-MAX_SCENES:]

    def _failure(self, lesson: ChunkLesson) -> Failure:
        return Failure(
            stage=lesson.stage,
            features=lesson.features,
            tool_m=lesson.tool_m,
            evidence=lesson.evidence[:MAX_EVIDENCE_CHARS],
            episode=self.episodes,
            mended_by=lesson.mended_by if len(lesson.mended_by) <= MAX_MOVES else (),
        )

    def _stage(self, name: str) -> Stage:
        if name not in self.stages and len(self.stages) >= MAX_STAGES:
            # A teacher that keeps inventing names pushes out the stage with the least evidence.
            del self.stages[min(self.stages, key=lambda each: self.stages[each].record.total)]
        return self.stages.setdefault(name, Stage())

    def _retire_near(self, lesson: ChunkLesson, radius: float, scale: Floats | float) -> None:
        for failure in self.failures:
            distance = np.linalg.norm((failure.features - lesson.features) / scale)
            if failure.stage == lesson.stage and distance < radius:
                failure.successes += 1
        self.failures = [each for each in self.failures if each.successes < SUCCESSES_TO_RETIRE]
