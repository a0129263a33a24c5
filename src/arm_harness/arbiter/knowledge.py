"""Experience, made ready to answer questions in microseconds. It does not change during an episode."""

import math
import statistics
from collections import Counter
from functools import cached_property

import numpy as np

from arm_harness.arbiter.experience import Experience
from arm_harness.arbiter.risk_model import Casebook, RiskModel
from arm_harness.arbiter.stages import Matcher
from arm_harness.geometry import Floats
from arm_harness.settings.review import ArbiterSettings

MIN_LENGTHS = 5
MIN_EPISODES, MIN_CASES, MIN_CONFIRMED = 3, 60, 20
"""The evidence that the risk model needs. Until then the stages' trust decides."""
SETTLED_EPISODES = 10
"""Before this, a surprise says more of the model's youth than of a change in the world."""
MATURE_EPISODES = 30
"""The threshold grows to its full size over this many episodes, since only reviews find the rare faults."""
EPISODES_TO_WAIVE = {"stage_entry": 3, "near_failure": 3, "contact": 25}
"""A forced review is left to the risk model once it has cases of that gate from this many episodes."""


class Knowledge:
    def __init__(self, experience: Experience, settings: ArbiterSettings, has_units: bool) -> None:
        self.experience, self._settings = experience, settings
        stages = experience.stages
        self._scale = experience.scale(has_units)
        self.matcher = Matcher(
            {name: stage.examples for name, stage in stages.items()}, settings.gates, self._scale
        )
        self._failures = np.array([each.features / self._scale for each in experience.failures])
        self.usual_steps = {name: _usual_longest(stage.lengths) for name, stage in stages.items()}
        self.usual_episode_steps = _usual_longest(experience.lengths)
        self.median_episode_steps = statistics.median(experience.lengths or [0])
        # Evidence is counted in approvals, so that no refusal brings a bolder rule nearer.
        self._vouching = {case.episode for case in experience.cases if not case.refused}
        self.model = RiskModel(experience.cases) if self._can_fit() else None
        self.casebook = Casebook(experience.cases) if self.model else None
        self.former_model = self._former_model()
        episodes = len(self._vouching)
        self.is_settled = episodes >= SETTLED_EPISODES
        self.threshold = settings.risk.threshold * min(episodes / MATURE_EPISODES, 1.0)
        self.audits = experience.risk_audits if self.model else experience.audits
        max_share = settings.risk.max_share
        self.safe_bands = None if max_share is None else self.audits.safe_bands(max_share)

    def failure_distance(self, situation: Floats) -> float:
        if not len(self._failures):
            return math.inf
        return float(np.linalg.norm(self._failures - situation / self._scale, axis=1).min())

    @cached_property
    def waived(self) -> frozenset[str]:
        """The forced reviews that the risk model has seen often enough to judge by itself."""
        if self.model is None:
            return frozenset()
        seen = {(gate, case.episode) for case in self.experience.cases for gate in case.gates}
        episodes = Counter(gate for gate, episode in seen if episode in self._vouching)
        waived = {gate for gate, needed in EPISODES_TO_WAIVE.items() if episodes[gate] >= needed}
        return frozenset(waived - {"contact"} if self._settings.always_review_contact else waived)

    def _former_model(self) -> RiskModel | None:
        """Fitted to the cases from before a suspicion arose. Today's model soon explains a change away."""
        since = self.experience.suspicious_since
        if self.model is None or since is None:
            return None
        earlier = [case for case in self.experience.cases if case.episode < since]
        return RiskModel(earlier) if earlier else None

    def _can_fit(self) -> bool:
        experience, settings = self.experience, self._settings
        confirmed = sum(stage.record.good for stage in experience.stages.values())
        return (
            settings.risk.fit
            and settings.mode.name in ("learned", "always")
            and sum(case.episode in self._vouching for case in experience.cases) >= MIN_CASES
            and len(self._vouching) >= MIN_EPISODES
            and confirmed >= MIN_CONFIRMED
        )


def _usual_longest(lengths: list[int]) -> float:
    return float(np.percentile(lengths, 90)) if len(lengths) >= MIN_LENGTHS else math.inf
