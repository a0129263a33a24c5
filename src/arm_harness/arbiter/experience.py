"""What has been learned about one setup, and how an episode's lessons change it. Every part is bounded."""

from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from arm_harness.arbiter.audits import Audit, AuditBook
from arm_harness.arbiter.stages import Example, reach, thinned
from arm_harness.arbiter.trust import Record
from arm_harness.core.geometry import Floats
from arm_harness.settings.review import TrustSettings

Leg: TypeAlias = tuple[float, float, float, float, float]
"""One motion of a correction, relative to the tool: x, y, z, a turn, and a gripper width or -1."""

MAX_STAGES = 32
MAX_LEGS = 8
MAX_RETIRED = 64
MAX_LENGTHS = 40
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
    """`mended_by` is the correction, if the next review found all well."""

    stage: str
    features: Floats
    tool_m: Floats
    evidence: str
    successes: int = 0
    episode: int = 0
    mended_by: tuple[Leg, ...] = ()


@dataclass(frozen=True, eq=False)
class Lesson:
    """One judged chunk. `ok` is None while no later review has confirmed its outcome."""

    stage: str
    features: Floats
    tool_m: Floats
    contact: bool
    ok: bool | None
    evidence: str = ""
    correction: tuple[Leg, ...] = ()
    mended: bool = False


@dataclass
class Lessons:
    """All that one episode taught."""

    judged: list[Lesson] = field(default_factory=list)
    lengths: list[tuple[str, int]] = field(default_factory=list)
    audits: list[Audit] = field(default_factory=list)
    retired: list[str] = field(default_factory=list)


@dataclass
class Experience:
    """`retired` has the episode in which each learned node last failed an audit."""

    episodes: int = 0
    stages: dict[str, Stage] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    audits: AuditBook = field(default_factory=AuditBook)
    retired: dict[str, int] = field(default_factory=dict)

    def learn(self, lessons: Lessons, settings: TrustSettings) -> None:
        reaches = {name: reach(stage.examples) for name, stage in self.stages.items() if stage.examples}
        for lesson in lessons.judged:
            stage = self._stage(lesson.stage)
            if lesson.ok is not None:
                stage.record = stage.record.after(lesson.ok, settings)
            if lesson.ok:
                stage.examples.append(Example(lesson.features, lesson.contact, self.episodes))
                self._retire_near(lesson, RETIRE_RADIUS * reaches.get(lesson.stage, 0.0))
            elif lesson.ok is False:
                evidence = lesson.evidence[:MAX_EVIDENCE_CHARS]
                remedy = lesson.correction if lesson.mended and len(lesson.correction) <= MAX_LEGS else ()
                self.failures.append(
                    Failure(lesson.stage, lesson.features, lesson.tool_m, evidence, 0, self.episodes, remedy)
                )
        for audit in lessons.audits:
            self.audits.add(audit)
        retired = self.retired | dict.fromkeys(lessons.retired, self.episodes)
        self.retired = dict(sorted(retired.items(), key=lambda item: item[1])[-MAX_RETIRED:])
        for name, steps in lessons.lengths:
            if name in self.stages:
                self.stages[name].lengths = [*self.stages[name].lengths, steps][-MAX_LENGTHS:]
        for stage in self.stages.values():
            stage.examples = thinned(stage.examples, settings.examples)
        del self.failures[: max(len(self.failures) - settings.failures, 0)]
        self.episodes += 1

    def _stage(self, name: str) -> Stage:
        if name not in self.stages and len(self.stages) >= MAX_STAGES:
            # A teacher that keeps inventing names pushes out the stage with the least evidence.
            del self.stages[min(self.stages, key=lambda each: self.stages[each].record.total)]
        return self.stages.setdefault(name, Stage())

    def _retire_near(self, lesson: Lesson, radius: float) -> None:
        for failure in self.failures:
            if failure.stage == lesson.stage and np.linalg.norm(failure.features - lesson.features) < radius:
                failure.successes += 1
        self.failures = [each for each in self.failures if each.successes < SUCCESSES_TO_RETIRE]
