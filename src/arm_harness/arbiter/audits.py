"""The share of released chunks that are faults, estimated from audits, and the dial that bounds it.

An audit that had probability p of being made stands for 1/p chunks. The interval is Wilson's, on the
effective number of audits that those weights leave.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from arm_harness.arbiter.trust import wilson_interval
from arm_harness.core.geometry import Floats

BANDS = 10
"""Audits are kept by how unlike the stage's examples the chunk was, from 0 to 1, in this many bands."""
FADE = 0.997
"""Nearer 1 allows a tighter dial, but clean audits from long ago then vouch for today."""
DIAL_Z = 1.645
"""The dial bounds the estimate's one-sided 95% limit. At 1, dials of 1% and 2% were overshot."""
_SCALE = 1000


@dataclass(frozen=True)
class Audit:
    likeness: float
    probability: float
    fault: bool

    def tallies(self) -> dict[str, int]:
        """Whole numbers, which add up over episodes into what `estimate_from_tallies` needs."""
        weight = 1 / self.probability
        return {
            "audits": 1,
            "audit_faults": int(self.fault),
            "audit_weight": round(_SCALE * weight),
            "audit_fault_weight": round(_SCALE * weight) * self.fault,
            "audit_square_weight": round(_SCALE * weight**2),
        }


@dataclass(frozen=True)
class Estimate:
    share: float
    low: float
    high: float
    effective_audits: float

    def __str__(self) -> str:
        return f"{self.share:.1%} (95% interval {self.low:.1%} to {self.high:.1%})"


def _estimate(weight: float, fault_weight: float, square_weight: float, z: float = 1.96) -> Estimate:
    if weight <= 0 or square_weight <= 0:
        return Estimate(0.0, 0.0, 1.0, 0.0)
    share, effective = fault_weight / weight, weight**2 / square_weight
    return Estimate(share, *wilson_interval(share * effective, effective, z), effective)


def estimate_from_tallies(episodes: Iterable[Mapping[str, int]]) -> Estimate:
    names = ("audit_weight", "audit_fault_weight", "audit_square_weight")
    sums = (
        np.array([[tallies.get(name, 0) for name in names] for tallies in episodes])
        .reshape(-1, 3)
        .sum(axis=0)
    )
    return _estimate(*(sums / _SCALE).tolist())


def band(likeness: float) -> int:
    return int(min(likeness * BANDS, BANDS - 1))


@dataclass
class AuditBook:
    """For each band, faded: the chunks that its audits stand for, the faults found, and the audits made.

    Within a band every audit is a fair sample whatever its probability, so only the bands are weighted.
    """

    sums: Floats = field(default_factory=lambda: np.zeros((BANDS, 3)))

    def add(self, audit: Audit) -> None:
        self.sums *= FADE
        self.sums[band(audit.likeness)] += (1 / audit.probability, audit.fault, 1.0)

    def estimate(self, bands: int = BANDS, z: float = 1.96) -> Estimate:
        chunks, faults, audits = self.sums[:bands][self.sums[:bands, 2] > 0].T
        fault_weight = min(chunks @ (faults / audits), chunks.sum())
        return _estimate(float(chunks.sum()), float(fault_weight), float(chunks @ (chunks / audits)), z)

    def safe_bands(self, max_share: float | None) -> int:
        """How many bands, from the most familiar, can be released within the dial. With no audits, none."""
        if max_share is None:
            return BANDS
        return max((n for n in range(BANDS + 1) if self.estimate(n, DIAL_Z).high <= max_share), default=0)
