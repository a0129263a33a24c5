"""What ends a whole run. The starter of a graph asks too, so this imports little."""

from collections.abc import Sequence

from arm_harness.errors import TeacherError
from arm_harness.harness.events import Result
from arm_harness.settings.schema import Settings

TEACHER_ERRORS_IN_A_ROW = 3


class Interrupted(KeyboardInterrupt):
    """Ctrl-C. `results` has the episode that it stopped, and any other that nobody was given yet."""

    def __init__(self, *results: Result) -> None:
        super().__init__()
        self.results = results


def ends_run(settings: Settings, results: Sequence[Result]) -> bool:
    """Whether the last of these ends the run. With a real arm, every fault does."""
    last = results[-1]
    if settings.hardware.enabled:
        return bool(last.error)
    if last.end_reason == TeacherError.end_reason:
        in_a_row = min(TEACHER_ERRORS_IN_A_ROW, settings.episodes)
        return [each.end_reason for each in results[-in_a_row:]] == [last.end_reason] * in_a_row
    # Refusals in the first episode point to a wrong profile. Later, they only cost a simulated layout.
    return last.is_breakdown if len(results) > 1 else bool(last.error)
