"""Decides, for each fresh proposal, whether a review is due, and gathers what the reviews teach.

It knows no task: stages are whatever the teacher calls them. One arbiter serves one episode, from
experience that does not change until the episode is over.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from arm_harness.arbiter import gates
from arm_harness.arbiter.audits import BANDS, band
from arm_harness.arbiter.experience import MAX_STAGES, Experience, Leg, Lesson, Lessons
from arm_harness.arbiter.features import SIZE, situation
from arm_harness.arbiter.stages import Match, Matcher
from arm_harness.arbiter.trust import Record
from arm_harness.core.chunk import Chunk, Setpoint
from arm_harness.core.geometry import Floats
from arm_harness.core.observation import Observation
from arm_harness.core.replies import Verdict
from arm_harness.settings.schema import Settings
from arm_harness.util.rng import keyed_rng

IDLE_M = 0.003
GRIPPER_CHANGE_M = 0.005
MIN_LENGTHS = 5
DRAWS = 4096
"""Random numbers are drawn for this many chunks at once, which is far cheaper than one by one."""


@dataclass(frozen=True, eq=False)
class Assessment:
    """`reasons` are those of the review mode; `gated` those that the learned gates would give."""

    features: Floats
    tool_m: Floats
    match: Match
    contact: bool
    idle: bool
    trust: float
    gap: int
    gated: tuple[str, ...]
    reasons: tuple[str, ...]


class Arbiter:
    def __init__(self, settings: Settings, experience: Experience, lessons: Lessons, seed: int) -> None:
        self._settings, self._mode, self._experience = settings, settings.mode, experience
        stages = experience.stages
        self._matcher = Matcher({name: stage.examples for name, stage in stages.items()}, settings.gates)
        self._failures = np.array([each.features for each in experience.failures]).reshape(-1, SIZE)
        self._records = {name: stage.record for name, stage in stages.items()}
        self._usual_steps = {
            name: float(np.percentile(stage.lengths, 90))
            for name, stage in stages.items()
            if len(stage.lengths) >= MIN_LENGTHS
        }
        self._safe_bands = experience.audits.safe_bands(settings.risk.max_share)
        self.lessons = lessons
        self.stage_names = list(stages)
        self.stage = ""
        self._steps_in_stage = self._idle_chunks = self._decisions = 0
        self._unreviewed_steps = self._unreviewed_chunks = 0
        self._unconfirmed: int | None = None
        self._audit_draws = keyed_rng(seed, "audit").random(DRAWS)
        self._blind_draws = keyed_rng(seed, "random").random(DRAWS)
        # A fractional gap is kept on average by carrying the remainder from one review to the next.
        self._carry = keyed_rng(seed, "phase").random()

    def assess(self, observation: Observation, start: Setpoint, chunk: Chunk) -> Assessment:
        """Changes nothing, so a proposal that is dropped leaves no trace."""
        trust = self._settings.trust
        features = situation(observation, start, chunk)
        match = self._matcher.match(features)
        record = self._records.get(match.stage, Record())
        gripper_changes = bool(np.abs(chunk.widths_m - start.width_m).max() > GRIPPER_CHANGE_M)
        idle = math.dist(chunk.positions_m[-1], start.tool.position_m) < IDLE_M and not gripper_changes
        now = gates.Moment(
            self._settings.gates,
            self._experience.episodes,
            match,
            self.stage,
            gripper_changes,
            float(np.linalg.norm(self._failures - features, axis=1).min(initial=np.inf)),
            self._steps_in_stage,
            self._usual_steps.get(self.stage, math.inf),
            (self._idle_chunks + 1) * idle,
            self._unreviewed_steps + chunk.steps,
            self._unreviewed_chunks + 1,
            record.gap(trust),
            self._safe_bands < BANDS and band(match.likeness) >= self._safe_bands,
            self._audit_draws[self._decisions % DRAWS],
        )
        gated = gates.reasons(now)
        reasons = gated if self._mode.name == "learned" else self._rival_reasons(now)
        contact, bound = gates.contact(now), record.bound(trust)
        return Assessment(
            features, start.tool.position_m, match, contact, idle, bound, int(now.gap), gated, reasons
        )

    def _rival_reasons(self, now: gates.Moment) -> tuple[str, ...]:
        name, value = self._mode.name, self._mode.value
        gap = math.floor(value + self._carry)
        if name == "gates":
            return gates.reasons(replace(now, gap=gap))
        if name == "interval":
            due = now.chunks_since_review >= gap
        elif name == "random":
            due = self._blind_draws[self._decisions % DRAWS] < value
        else:
            due = name == "always"
        return (name,) if due else ()

    def decided(self, assessment: Assessment) -> None:
        self._decisions += 1
        self._idle_chunks = (self._idle_chunks + 1) * assessment.idle

    def released(self, steps: int) -> None:
        """A chunk runs with no review. It earns its stage nothing."""
        self._unreviewed_steps += steps
        self._unreviewed_chunks += 1
        self._steps_in_stage += steps

    def answered(self, stage: str, steps: int) -> None:
        """A review that was due has been made, begun or replaced by a graph, so the gap starts again."""
        self._unreviewed_steps = self._unreviewed_chunks = 0
        self._carry = (self._carry + self._mode.value) % 1
        if stage != self.stage:
            if self.stage:
                self.lessons.lengths.append((self.stage, self._steps_in_stage))
            self.stage, self._steps_in_stage = stage, 0
        self._steps_in_stage += steps

    def judged(self, assessment: Assessment, verdict: Verdict, correction: tuple[Leg, ...]) -> None:
        self._confirm(verdict)
        if verdict.stage not in self.stage_names:
            self.stage_names = [*self.stage_names, verdict.stage][-MAX_STAGES:]
        if verdict.decision == "finish":
            return
        refused = verdict.decision != "approve"
        self._unconfirmed = len(self.lessons.judged) if correction or not verdict.refuses else None
        features, tool_m, ok = assessment.features, assessment.tool_m, False if refused else None
        self.lessons.judged.append(
            Lesson(verdict.stage, features, tool_m, verdict.contact, ok, verdict.evidence, correction)
        )
        if refused:
            # A refusal shortens the gap at once. Only later episodes profit from a success.
            record = self._records.get(verdict.stage, Record())
            self._records[verdict.stage] = record.after(False, self._settings.trust)

    def _confirm(self, verdict: Verdict) -> None:
        """This review reports how the last approved chunk, or the last correction, turned out."""
        index, self._unconfirmed = self._unconfirmed, None
        if index is None or verdict.last_outcome == "unknown":
            return
        lesson = self.lessons.judged[index]
        if lesson.correction:
            self.lessons.judged[index] = replace(lesson, mended=not verdict.refuses)
        else:
            self.lessons.judged[index] = replace(
                lesson, ok=verdict.last_outcome == "ok", evidence=verdict.evidence
            )
