"""`--review interval:K`: every K-th chunk."""

import math

from arm_harness.arbiter.advice import Advice
from arm_harness.arbiter.occasion import Occasion
from arm_harness.arbiter.reasons import applying
from arm_harness.arbiter.schedule import Assessment, Footing, Schedule
from arm_harness.util.rng import keyed_rng


class IntervalSchedule(Schedule):
    """A fractional K is kept on average, by carrying the remainder from one review to the next."""

    def __init__(self, footing: Footing) -> None:
        super().__init__(footing)
        self._chunks = footing.settings.mode.value
        self._carry = keyed_rng(footing.seed, "phase").random()

    @property
    def fixed_gap(self) -> int:
        return math.floor(self._chunks + self._carry)

    def assess(self, now: Occasion) -> Assessment:
        return Assessment(applying(interval=self.skipped_chunks + 1 >= self.fixed_gap))

    def answered(self, advice: Advice, steps: int) -> None:
        super().answered(advice, steps)
        self._carry = (self._carry + self._chunks) % 1
