"""`--review learned`: a chunk is reviewed when its risk, times the cost of missing it, is worth a call.

Until there is evidence to fit the risk to, it decides as `plain` does.
"""

from dataclasses import replace

import numpy as np

from arm_harness.arbiter import change
from arm_harness.arbiter.advice import Advice
from arm_harness.arbiter.experience import Experience
from arm_harness.arbiter.modes.plain import PlainSchedule
from arm_harness.arbiter.occasion import Occasion
from arm_harness.arbiter.outcomes import PRIOR_COST, FaultCosts, debt, price
from arm_harness.arbiter.reasons import applying
from arm_harness.arbiter.risk_model import Familiar, RiskModel
from arm_harness.arbiter.schedule import Assessment, Footing
from arm_harness.settings.review import FITTED_AUDIT_RATE, FITTED_CAP, ArbiterSettings

MIN_EPISODES, MIN_CASES, MIN_CONFIRMED = 3, 40, 15
"""The evidence that the risk model needs."""
MATURE_EPISODES = 12
"""The price of a call grows to its full size over this many episodes, since only reviews find rare faults."""
LATE, LATE_GAP = 1.2, 0.2
"""In usual successes: when an episode is late, and how often the teacher then looks."""


class Fit:
    """What is made of experience between episodes. `maturity` runs from 0 to 1."""

    def __init__(self, experience: Experience, settings: ArbiterSettings) -> None:
        self.maturity = min(len(_vouching(experience)) / MATURE_EPISODES, 1.0)
        self.model = RiskModel(experience.cases)
        self.costs = FaultCosts(experience.endings, self.model.spread, simulated=settings.simulated)
        self.debt = debt(experience.endings, settings.margin, simulated=settings.simulated)
        self.familiar = Familiar(self.model, self.costs.harmless)


def _vouching(experience: Experience) -> set[int]:
    """The episodes with an approval. Only they are evidence, so no refusal brings a bolder rule nearer."""
    return {case.episode for case in experience.cases if not case.refused}


def lacking(experience: Experience, _settings: ArbiterSettings) -> str:
    """The evidence that a fit still needs, in words."""
    vouching = _vouching(experience)
    counts = {
        "verdicts": (sum(case.episode in vouching for case in experience.cases), MIN_CASES),
        "confirmed outcomes": (sum(stage.record.good for stage in experience.stages.values()), MIN_CONFIRMED),
        "episodes": (len(vouching), MIN_EPISODES),
    }
    return ", ".join(f"{int(have)} of {need} {name}" for name, (have, need) in counts.items() if have < need)


def fit_to(experience: Experience, settings: ArbiterSettings) -> Fit | None:
    return Fit(experience, settings) if settings.risk.fit and not lacking(experience, settings) else None


class LearnedSchedule(PlainSchedule):
    keeps_account = True

    def __init__(self, footing: Footing) -> None:
        super().__init__(footing)
        settings, fit = footing.settings, footing.knowledge.derived(fit_to)
        self._fit, self._usual_steps = fit, footing.knowledge.usual_success
        if fit is None:
            return
        self._price = fit.maturity * price(settings.margin, fit.debt + footing.debt)
        self._first_threshold = price(settings.margin) / PRIOR_COST
        """The risk from which a chunk is reviewed before any outcome is known."""
        earned = self._price / fit.costs.usual / (self._first_threshold or 1.0)
        self.cap = settings.gates.max_unreviewed_steps or round(FITTED_CAP * max(earned, 1.0))

    def assess(self, now: Occasion) -> Assessment:
        fit, settings, pace = self._fit, self.footing.settings, now.pace
        if fit is None:
            return self._unfitted(now) if settings.margin else Assessment(("always",))
        signals = now.signals[: fit.model.width]
        risk, cost, novel = fit.model.risk(signals), fit.costs.at(signals), fit.familiar.novel(signals)
        threshold = min(
            self._price / cost,
            # A bad grip or a drop is too seldom missed, and too dear, to learn its cost by trying.
            self._first_threshold if now.features.gripper_changes else np.inf,
            settings.risk.threshold or np.inf,
            settings.risk.max_share or np.inf,
        )
        is_late = pace.steps > LATE * self._usual_steps and pace.unseen_steps >= LATE_GAP * self._usual_steps
        reasons = applying(
            unfamiliar=novel is not None,
            stall=now.stuck or is_late,
            contact=settings.always_review_contact and "contact" in now.marks,
            likely_fault=risk >= threshold,
        )
        sampled, band, rate = self.sample(now, FITTED_AUDIT_RATE)
        cases = ", ".join(
            f"{f'episode {case.episode + 1}' if case.episode >= 0 else 'a related setup at'} "
            f"step {case.step} {'refused' if case.refused else 'approved'}"
            for case in fit.model.nearest(signals)
        )
        bar = f"a review is due here from {threshold:.1%}" if threshold <= 1 else "none is worth a call here"
        grounds = (
            f"The chance of a refusal is about {risk:.1%}, and {bar}: a fault that is missed loses the "
            f"episode about {min(cost, 1):.1%} of the time. The nearest past cases: {cases}."
        )
        if novel is not None:
            grounds += f" It differs from them most in {self.footing.knowledge.signal_names[novel]}."
        return Assessment(reasons + sampled, grounds, risk, cost, band, rate)

    def _unfitted(self, now: Occasion) -> Assessment:
        plain, missing = super().assess(now), self.footing.knowledge.derived(lacking)
        return replace(plain, grounds=f"{plain.grounds} Still learning: {missing}.") if missing else plain

    def opened(self, now: Occasion) -> None:
        scenes = self.footing.knowledge.experience.scenes
        if self._fit and change.scene_differs(now.proposal.mean_colour(), scenes):
            self.footing.watch.alarm(change.OTHER_SCENE)

    def heard(self, advice: Advice, *, fault: bool) -> None:
        """While the model is young, a surprise says more of its youth than of a change in the world."""
        if self._fit is None or advice.risk is None:
            super().heard(advice, fault=fault)
        elif self._fit.maturity == 1 or self.footing.settings.frozen:
            self.footing.watch.heard(advice.risk, fault=fault)
