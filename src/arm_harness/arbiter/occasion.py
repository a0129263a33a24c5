"""What is known about a fresh proposal, in every review mode, and the episode's counters behind that."""

from dataclasses import dataclass, field

import numpy as np

from arm_harness.arbiter.features import Features, Featurizer
from arm_harness.arbiter.knowledge import Knowledge
from arm_harness.arbiter.proposal import ProposedArrays
from arm_harness.arbiter.reasons import applying
from arm_harness.arbiter.stages import Match
from arm_harness.arbiter.trust import Record
from arm_harness.geometry import Floats
from arm_harness.settings.review import ArbiterSettings


@dataclass
class Pace:
    steps: int = 0
    settled: int = 0
    """The decisions that led to a review or to motion."""
    unseen_steps: int = 0
    """Steps that ran with no approval since the moment that the teacher last judged."""
    longest_unseen_steps: int = 0
    idle_chunks: int = 0
    after_fault: bool = False
    stage: str = ""
    steps_in_stage: int = 0
    stage_lengths: list[tuple[str, int]] = field(default_factory=list)

    def moved(self, steps: int, *, seen: bool) -> None:
        self.steps += steps
        self.steps_in_stage += steps
        if not seen:
            self.unseen_steps += steps
            self.longest_unseen_steps = max(self.longest_unseen_steps, self.unseen_steps)

    def enter(self, stage: str) -> None:
        if stage == self.stage:
            return
        if self.stage and self.steps_in_stage:
            self.stage_lengths.append((self.stage, self.steps_in_stage))
        self.stage, self.steps_in_stage = stage, 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Occasion:
    """`signals` are the featurizer's, after the episode's own. `trust` and `gap` are of the matched stage."""

    proposal: ProposedArrays
    features: Features
    signals: Floats
    match: Match
    trust: float
    gap: int
    marks: tuple[str, ...]
    """Those of `contact`, `stage_entry` and `near_failure` that apply."""
    stuck: bool
    """Whether this proposal and the one before neither move nor turn."""
    pace: Pace


class OccasionReader:
    """Reading changes nothing, so a proposal that is dropped leaves no trace."""

    def __init__(self, settings: ArbiterSettings, knowledge: Knowledge, featurizer: Featurizer) -> None:
        self._settings, self._knowledge, self._featurizer = settings, knowledge, featurizer
        self._records = {name: stage.record for name, stage in knowledge.experience.stages.items()}

    def read(
        self, proposal: ProposedArrays, before: ProposedArrays | None, pace: Pace, *, done: bool
    ) -> Occasion:
        settings, knowledge = self._settings, self._knowledge
        features = self._featurizer(proposal, before)
        features.situation.flags.writeable = False
        match = knowledge.matcher.match(features.situation)
        record = self._records.get(match.stage, Record())
        failure_distance = knowledge.failure_distance(features.situation)
        return Occasion(
            proposal=proposal,
            features=features,
            signals=np.concatenate(((pace.steps, float(pace.after_fault), float(done)), features.signals)),
            match=match,
            trust=record.bound(settings.trust),
            gap=record.gap(settings.trust),
            marks=applying(
                contact=features.gripper_changes or match.contact,
                stage_entry=match.nearest != pace.stage,
                near_failure=failure_distance < settings.gates.failure_radius * match.reach,
            ),
            stuck=features.idle and pace.idle_chunks > 0,
            pace=pace,
        )

    def refused(self, stage: str) -> None:
        """Bad news counts at once. Only later episodes profit from a success."""
        self._records[stage] = self._records.get(stage, Record()).after(False, self._settings.trust)
