"""`--review overdue`: nothing until the episode has outlasted the usual success, and then everything."""

import math

from arm_harness.arbiter.occasion import Occasion
from arm_harness.arbiter.reasons import applying
from arm_harness.arbiter.schedule import Assessment, Schedule

OVERDUE = 1.1


class OverdueSchedule(Schedule):
    def assess(self, now: Occasion) -> Assessment:
        """Until it knows how long a success takes, it reviews everything."""
        usual_steps = self.footing.knowledge.usual_success
        return Assessment(applying(overdue=usual_steps == math.inf or now.pace.steps > OVERDUE * usual_steps))
