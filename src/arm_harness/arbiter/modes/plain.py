"""`--review plain`: by the trust that each stage has earned."""

import math

from arm_harness.arbiter.advice import Advice
from arm_harness.arbiter.audits import distance_band
from arm_harness.arbiter.occasion import Occasion
from arm_harness.arbiter.reasons import applying
from arm_harness.arbiter.schedule import DRAWS, Assessment, Footing, Schedule
from arm_harness.settings.review import AUDIT_RATE, CAP


class PlainSchedule(Schedule):
    def __init__(self, footing: Footing) -> None:
        super().__init__(footing)
        self.cap = footing.settings.gates.max_unreviewed_steps or CAP
        self._draws = footing.draws("audit")

    def assess(self, now: Occasion) -> Assessment:
        knowledge, pace = self.footing.knowledge, now.pace
        usual_steps = knowledge.usual_steps.get(pace.stage, math.inf)
        reasons = now.marks + applying(
            first_episode=knowledge.is_blank,
            unfamiliar=not now.match.stage,
            stall=now.stuck or pace.steps_in_stage > self.footing.settings.gates.stall_factor * usual_steps,
            routine=self.skipped_chunks + 1 >= self.gap(now),
        )
        sampled, band, audit_rate = self.sample(now, AUDIT_RATE)
        return Assessment(reasons + sampled, _grounds(now), band=band, audit_rate=audit_rate)

    def gap(self, now: Occasion) -> int:
        return now.gap

    def sample(self, now: Occasion, usual_rate: float) -> tuple[tuple[str, ...], int, float]:
        """The reasons that pick among the chunks that would be released, the band and an audit's chance."""
        settings, audits = self.footing.settings, self.footing.knowledge.experience.audits
        max_share, rate = settings.risk.max_share, settings.gates.audit_rate
        band, usual_rate = distance_band(now.match.distance), AUDIT_RATE if max_share else usual_rate
        rate = self.footing.watch.audit_rate(usual_rate if rate is None else rate)
        reasons = applying(
            risk=max_share is not None and band not in audits.safe_bands(max_share),
            audit=self._draws[now.pace.settled % DRAWS] < rate,
        )
        return reasons, band, rate

    def heard(self, advice: Advice, *, fault: bool) -> None:
        """A stage's record follows bad news by itself, unless it is frozen."""
        if self.footing.settings.frozen:
            self.footing.watch.heard(1 - advice.trust, fault=fault)


def _grounds(now: Occasion) -> str:
    match = now.match
    if not match.nearest:
        return "There are no past cases yet."
    if not match.stage:
        return (
            f"The nearest past cases are of the stage {match.nearest!r}, but too far or too mixed to count."
        )
    allowance = f"allows one review in {now.gap} chunks" if now.gap > 1 else "is too little to skip a review"
    return (
        f"The nearest past cases are approvals in the stage {match.stage!r}, where at least {now.trust:.0%} "
        f"of chunks go well, which {allowance}."
    )
