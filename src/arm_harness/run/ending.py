"""Whether an episode's fault ends the whole run. The starter of a graph asks too, so this imports little."""

from arm_harness.harness.events import Result
from arm_harness.settings.schema import Settings


def ends_run(settings: Settings, result: Result) -> bool:
    """Refusals in the first episode point to a wrong profile. Later, they only cost a simulated layout."""
    tolerates_refusals = result.seed > settings.seed and not settings.hardware.enabled
    return result.is_breakdown if tolerates_refusals else bool(result.error)
