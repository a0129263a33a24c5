"""`--review always`: every chunk. The evidence still shows what `learned` would have skipped."""

from arm_harness.arbiter.advice import Advice
from arm_harness.arbiter.modes.learned import LearnedSchedule


class AlwaysSchedule(LearnedSchedule):
    def due(self, ruled: tuple[str, ...], own: tuple[str, ...]) -> tuple[str, ...]:
        return (*ruled, "always")

    def answered(self, advice: Advice, steps: int) -> None:
        (self.skipped if advice.would_skip else super().answered)(advice, steps)
