"""`--review grip`: when the gripper's command changes."""

from arm_harness.arbiter.occasion import Occasion
from arm_harness.arbiter.reasons import applying
from arm_harness.arbiter.schedule import Assessment, Schedule


class GripperSchedule(Schedule):
    needs_gripper = True

    def assess(self, now: Occasion) -> Assessment:
        return Assessment(applying(grip=now.features.gripper_changes))
