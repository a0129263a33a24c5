"""`--review learned`: by the fitted chance of a refusal, and as `plain` until there is evidence to fit."""

from arm_harness.arbiter import change
from arm_harness.arbiter.advice import Advice
from arm_harness.arbiter.audits import risk_band
from arm_harness.arbiter.fit import Fit, fit_to
from arm_harness.arbiter.modes.plain import PlainSchedule
from arm_harness.arbiter.occasion import Occasion
from arm_harness.arbiter.reasons import applying
from arm_harness.arbiter.risk_model import CONTEXT, LEAST_RISK, Case
from arm_harness.arbiter.schedule import Assessment, Footing
from arm_harness.geometry import Floats
from arm_harness.settings.review import AUDIT_RATE, FITTED_AUDIT_RATE, FITTED_CAP

AT_THE_GRIPPER = 0.4
"""The threshold is this much of itself where the gripper changes, since a fault costs most there."""
LEAST_REVIEW_COST = 0.2


class LearnedSchedule(PlainSchedule):
    def __init__(self, footing: Footing) -> None:
        super().__init__(footing)
        self._fit = footing.knowledge.derived(fit_to)
        if self._fit:
            self.cap = footing.settings.gates.max_unreviewed_steps or FITTED_CAP
        self._all_well = 1.0
        """The predicted chance that no fault is among the skipped chunks."""

    def assess(self, now: Occasion) -> Assessment:
        fit, settings, knowledge = self._fit, self.footing.settings, self.footing.knowledge
        if fit is None:
            return super().assess(now)
        audits, has_bound = knowledge.experience.risk_audits, settings.risk.max_share is not None
        predicted, near = fit.model.risk(now.signals), fit.casebook.neighbours(now.signals)
        risk, band = audits.calibrated(predicted), risk_band(predicted)
        novel = "" if near.novel is None else knowledge.signal_names[near.novel]
        reasons = tuple(mark for mark in now.marks if mark not in fit.waived) + applying(
            unfamiliar=novel,
            # With few reviews the teacher seldom names the stage, so the whole episode's length is watched.
            stall=now.stuck or now.pace.steps > settings.gates.stall_factor * fit.usual_steps,
            likely_fault=not has_bound and risk >= self._threshold(fit, now),
            routine=1 - self._all_well * (1 - max(risk, LEAST_RISK)) > settings.trust.tolerance,
        )
        sampled, rate = self.sample(now, audits, band, AUDIT_RATE if has_bound else FITTED_AUDIT_RATE)
        return Assessment(reasons + sampled, _grounds(risk, near.cases, novel), risk, band, rate)

    def opened(self, now: Occasion) -> None:
        """Looks for a change in the episode's first pictures, and in the episodes just before it."""
        knowledge, watch = self.footing.knowledge, self.footing.watch
        if self._fit is None:
            return
        shifted = change.shifted_signal([each[len(CONTEXT) :] for each in knowledge.experience.mean_signals])
        if change.scene_differs(now.proposal.mean_colour(), knowledge.experience.scenes):
            watch.alarm(change.OTHER_SCENE)
        elif shifted is not None and not self.footing.settings.frozen:
            name = knowledge.signal_names[shifted]
            watch.alarm(f"{name} has been far from its usual value for {change.SHIFTED_EPISODES} episodes")

    def heard(self, advice: Advice, signals: Floats, *, fault: bool) -> None:
        fit = self._fit
        if fit is None or advice.risk is None:
            super().heard(advice, signals, fault=fault)
        elif fit.is_settled or self.footing.settings.frozen:
            expected = fit.former_model.risk(signals) if fit.former_model else advice.risk
            self.footing.watch.heard(expected, fault=fault)

    def answered(self, advice: Advice, steps: int) -> None:
        super().answered(advice, steps)
        self._all_well = 1.0

    def skipped(self, advice: Advice, steps: int) -> None:
        super().skipped(advice, steps)
        self._all_well *= 1 - max(advice.risk or 0.0, LEAST_RISK)

    def _threshold(self, fit: Fit, now: Occasion) -> float:
        """It falls as the cap comes near, where a review only brings the next one forward."""
        pace, cap = now.pace, self.cap or FITTED_CAP
        cap_is_coming = pace.steps + cap - pace.unseen_steps < fit.median_steps
        cost = max(1 - pace.unseen_steps / cap, LEAST_REVIEW_COST) if cap_is_coming else 1.0
        return fit.threshold * cost * (AT_THE_GRIPPER if now.features.gripper_changes else 1.0)


def _grounds(risk: float, nearest: tuple[Case, ...], novel_signal: str) -> str:
    cases = ", ".join(
        f"episode {case.episode + 1} step {case.step} {'refused' if case.refused else 'approved'}"
        for case in nearest
    )
    novelty = f" It differs from them most in {novel_signal}." if novel_signal else ""
    return f"The chance of a refusal is about {risk:.0%}. The nearest past cases: {cases}.{novelty}"
