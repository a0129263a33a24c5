"""A stage's record of confirmed outcomes, and the gap between reviews that it earns."""

import math
from dataclasses import dataclass

from arm_harness.settings.review import TrustSettings


def wilson_interval(good: float, total: float, z: float) -> tuple[float, float]:
    """Bounds on a rate, of which `good` of `total` trials were seen."""
    if total <= 0:
        return 0.0, 1.0
    centre = good + z * z / 2
    spread = z * math.sqrt(max(good * (total - good), 0.0) / total + z * z / 4)
    return max((centre - spread) / (total + z * z), 0.0), min((centre + spread) / (total + z * z), 1.0)


@dataclass(frozen=True)
class Record:
    """Faded counts, so neither is a whole number."""

    good: float = 0.0
    total: float = 0.0

    def after(self, ok: bool, settings: TrustSettings) -> "Record":
        return Record(self.good * settings.fade + ok, self.total * settings.fade + 1)

    def bound(self, settings: TrustSettings) -> float:
        return wilson_interval(self.good, self.total, settings.z)[0]

    def gap(self, settings: TrustSettings) -> int:
        """Review every this many chunks: the most that, at the bound, all go well often enough."""
        bound = self.bound(settings)
        if bound <= 0:
            return 1
        return max(1, int(math.log(max(1 - settings.tolerance, 1e-9)) / math.log(min(bound, 0.999))))
