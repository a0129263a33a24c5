"""`--review gates:K`: `plain`, with the fixed gap of `interval:K` in place of trust."""

from arm_harness.arbiter.modes.interval import IntervalSchedule
from arm_harness.arbiter.modes.plain import PlainSchedule
from arm_harness.arbiter.occasion import Occasion


class GatesSchedule(PlainSchedule, IntervalSchedule):
    def gap(self, now: Occasion) -> int:
        return self.fixed_gap
