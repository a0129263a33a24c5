"""Decides, for each fresh proposal, whether a review is due, and gathers what the reviews teach.

It knows no task: stages are whatever the teacher calls them. One arbiter serves one episode, from
experience that does not change until the episode is over.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from arm_harness.control.chunk import Chunk, Setpoint
from arm_harness.geometry import Floats
from arm_harness.harness import gates
from arm_harness.harness.experience import Experience, Lesson, Lessons
from arm_harness.harness.features import SIZE, situation
from arm_harness.harness.stages import Match, Matcher
from arm_harness.harness.trust import Record
from arm_harness.observation import Observation
from arm_harness.rng import keyed_rng
from arm_harness.settings.schema import Settings
from arm_harness.teacher.replies import Verdict

IDLE_M = 0.003
GRIPPER_CHANGE_M = 0.005
MIN_LENGTHS = 5


@dataclass(frozen=True, eq=False)
class Assessment:
    """`reasons` are those of the review mode; `gated` those that the learned gates would give."""

    features: Floats
    tool_m: Floats
    match: Match
    trust: float
    gap: int
    gated: tuple[str, ...]
    reasons: tuple[str, ...]


class Arbiter:
    def __init__(self, settings: Settings, experience: Experience, lessons: Lessons, seed: int) -> None:
        self._settings, self._mode, self._experience, self._seed = settings, settings.mode, experience, seed
        stages = experience.stages
        self._matcher = Matcher({name: stage.examples for name, stage in stages.items()})
        self._failures = np.array([each.features for each in experience.failures]).reshape(-1, SIZE)
        self._records = {name: stage.record for name, stage in stages.items()}
        self._usual_steps = {
            name: float(np.percentile(stage.lengths, 90))
            for name, stage in stages.items()
            if len(stage.lengths) >= MIN_LENGTHS
        }
        self.lessons = lessons
        self.stage_names = list(stages)
        self.stage = ""
        self._steps_in_stage = self._idle_chunks = self._proposals = 0
        self._unreviewed_steps = self._unreviewed_chunks = 0
        self._unconfirmed: int | None = None
        # A fractional gap is kept on average by carrying the remainder from one review to the next.
        self._carry = keyed_rng(seed, "phase").random()

    def assess(self, observation: Observation, start: Setpoint, chunk: Chunk) -> Assessment:
        trust = self._settings.trust
        features = situation(observation, start, chunk)
        match = self._matcher.match(features)
        record = self._records.get(match.stage, Record())
        gripper_changes = bool(np.abs(chunk.widths_m - start.width_m).max() > GRIPPER_CHANGE_M)
        idle = math.dist(chunk.positions_m[-1], start.tool.position_m) < IDLE_M and not gripper_changes
        self._idle_chunks = self._idle_chunks + 1 if idle else 0
        self._proposals += 1
        now = gates.Moment(
            self._settings.gates,
            self._experience.episodes,
            match,
            self.stage,
            gripper_changes,
            float(np.linalg.norm(self._failures - features, axis=1).min(initial=np.inf)),
            self._steps_in_stage,
            self._usual_steps.get(self.stage, math.inf),
            self._idle_chunks,
            self._unreviewed_steps + chunk.steps,
            self._unreviewed_chunks + 1,
            record.gap(trust),
            keyed_rng(self._seed, "audit", self._proposals).random(),
        )
        gated = gates.reasons(now)
        reasons = gated if self._mode.name == "learned" else self._rival_reasons(now)
        return Assessment(
            features, start.tool.position_m, match, record.bound(trust), int(now.gap), gated, reasons
        )

    def _rival_reasons(self, now: gates.Moment) -> tuple[str, ...]:
        name, value = self._mode.name, self._mode.value
        gap = math.floor(value + self._carry)
        if name == "gates":
            return gates.reasons(replace(now, gap=gap))
        due = {
            "always": True,
            "never": False,
            "interval": now.chunks_since_review >= gap,
            "random": keyed_rng(self._seed, "random", self._proposals).random() < value,
        }
        return (name,) if due[name] else ()

    def released(self, steps: int) -> None:
        """A chunk ran with no review. It earns its stage nothing."""
        self._unreviewed_steps += steps
        self._unreviewed_chunks += 1
        self._steps_in_stage += steps

    def reviewed(self, assessment: Assessment, verdict: Verdict, steps: int) -> None:
        self._confirm(verdict)
        self._unreviewed_steps = self._unreviewed_chunks = 0
        self._carry = (self._carry + self._mode.value) % 1
        self.enter(verdict.stage)
        self._steps_in_stage += steps
        refused = verdict.decision in ("approve_prefix", "correct")
        approved = not verdict.refuses and verdict.fits_goal
        lesson = Lesson(
            verdict.stage,
            assessment.features,
            assessment.tool_m,
            verdict.contact,
            approved,
            False if refused else None,
            verdict.evidence,
        )
        self._unconfirmed = len(self.lessons.judged) if approved else None
        self.lessons.judged.append(lesson)
        if refused:
            # A refusal shortens the gap at once. Only later episodes profit from a success.
            record = self._records.get(verdict.stage, Record())
            self._records[verdict.stage] = record.after(False, self._settings.trust)

    def enter(self, stage: str) -> None:
        if stage != self.stage:
            if self.stage:
                self.lessons.lengths.append((self.stage, self._steps_in_stage))
            self.stage, self._steps_in_stage = stage, 0
        if stage not in self.stage_names:
            self.stage_names.append(stage)

    def _confirm(self, verdict: Verdict) -> None:
        """The last approved chunk gets the outcome that this review reports."""
        if self._unconfirmed is not None and verdict.last_outcome != "unknown":
            judged = self.lessons.judged
            ok = verdict.last_outcome == "ok"
            judged[self._unconfirmed] = replace(judged[self._unconfirmed], ok=ok, evidence=verdict.evidence)
