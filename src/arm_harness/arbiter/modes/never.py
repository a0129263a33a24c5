"""`--review never`."""

from arm_harness.arbiter.occasion import Occasion
from arm_harness.arbiter.schedule import Assessment, Schedule


class NeverSchedule(Schedule):
    def assess(self, now: Occasion) -> Assessment:
        return Assessment()

    def due(self, ruled: tuple[str, ...], own: tuple[str, ...]) -> tuple[str, ...]:
        """There is no teacher, whatever the rules ask for."""
        return ()
