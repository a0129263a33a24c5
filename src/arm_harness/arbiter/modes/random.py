"""`--review random:P`: a share P of the chunks."""

from arm_harness.arbiter.occasion import Occasion
from arm_harness.arbiter.reasons import applying
from arm_harness.arbiter.schedule import DRAWS, Assessment, Footing, Schedule


class RandomSchedule(Schedule):
    def __init__(self, footing: Footing) -> None:
        super().__init__(footing)
        self._drawn = footing.draws("random") < footing.settings.mode.value

    def assess(self, now: Occasion) -> Assessment:
        return Assessment(applying(random=self._drawn[now.pace.settled % DRAWS]))
