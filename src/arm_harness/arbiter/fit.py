"""What the learned mode makes of experience between episodes."""

import statistics
from collections import Counter

from arm_harness.arbiter.experience import Experience
from arm_harness.arbiter.knowledge import usual_length
from arm_harness.arbiter.risk_model import Casebook, RiskModel
from arm_harness.settings.review import ArbiterSettings

MIN_EPISODES, MIN_CASES, MIN_CONFIRMED = 3, 60, 20
"""The evidence that the risk model needs. Until then the stages' trust decides."""
SETTLED_EPISODES = 10
"""Before this, a surprise says more of the model's youth than of a change in the world."""
MATURE_EPISODES = 30
"""The threshold grows to its full size over this many episodes, since only reviews find the rare faults."""
EPISODES_TO_WAIVE = {"stage_entry": 3, "near_failure": 3, "contact": 25}
"""A forced review is left to the risk model once it has cases of that gate from this many episodes."""


class Fit:
    """`vouching` are the episodes with an approved case."""

    def __init__(self, experience: Experience, settings: ArbiterSettings, vouching: set[int]) -> None:
        cases = experience.cases
        self.model, self.casebook = RiskModel(cases), Casebook(cases)
        self.usual_steps = usual_length(experience.lengths)
        self.median_steps = statistics.median(experience.lengths or [0])
        self.is_settled = len(vouching) >= SETTLED_EPISODES
        self.threshold = settings.risk.threshold * min(len(vouching) / MATURE_EPISODES, 1.0)
        seen = {(gate, case.episode) for case in cases for gate in case.gates}
        episodes = Counter(gate for gate, episode in seen if episode in vouching)
        self.waived = {gate for gate, needed in EPISODES_TO_WAIVE.items() if episodes[gate] >= needed}
        if settings.always_review_contact:
            self.waived.discard("contact")
        since = None if settings.frozen else experience.suspicious_since
        earlier = [case for case in cases if case.episode < (since or 0)]
        self.former_model = RiskModel(earlier) if earlier else None
        """Fitted to the cases from before a suspicion arose. Today's model soon explains a change away."""


def fit_to(experience: Experience, settings: ArbiterSettings) -> Fit | None:
    """Evidence is counted in episodes with approvals, so that no refusal brings a bolder rule nearer."""
    vouching = {case.episode for case in experience.cases if not case.refused}
    is_enough = (
        len(vouching) >= MIN_EPISODES
        and sum(case.episode in vouching for case in experience.cases) >= MIN_CASES
        and sum(stage.record.good for stage in experience.stages.values()) >= MIN_CONFIRMED
    )
    return Fit(experience, settings, vouching) if settings.risk.fit and is_enough else None
