"""The share of released chunks that are faults, estimated from audits, and the bound on it.

An audit that had probability p of being made stands for 1/p chunks. The interval is Wilson's, on the
effective number of audits that those weights leave.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from arm_harness.arbiter.trust import wilson_interval
from arm_harness.geometry import Floats

BANDS = 10
"""Audits are kept in this many bands, from the chunks that look safest to those that look least safe."""
MIN_AUDITS = 7.5
"""The faded count of its own audits that a band needs before `risk.max_share` may release it."""
FADE = 0.997
"""Nearer 1 allows a tighter bound, but clean audits from long ago then vouch for today."""
ONE_SIDED_Z = 1.645
"""`risk.max_share` bounds the estimate's one-sided 95% limit. At 1, bounds of 1% and 2% are overshot."""
_SCALE = 1000


@dataclass(frozen=True)
class Audit:
    band: int
    probability: float
    fault: bool

    def tallies(self) -> dict[str, int]:
        """Whole numbers, which add up over episodes into what `estimate_from_tallies` needs."""
        weight = 1 / self.probability
        return {
            "audits": 1,
            "audit_faults": int(self.fault),
            "audit_weight": round(_SCALE * weight),
            "audit_fault_weight": round(_SCALE * weight) if self.fault else 0,
            "audit_square_weight": round(_SCALE * weight**2),
        }


@dataclass(frozen=True)
class FaultShare:
    share: float
    low: float
    high: float
    effective_audits: float

    def __str__(self) -> str:
        return f"{self.share:.1%} (95% interval {self.low:.1%} to {self.high:.1%})"


def _estimate(weight: float, fault_weight: float, square_weight: float, z: float = 1.96) -> FaultShare:
    if weight <= 0 or square_weight <= 0:
        return FaultShare(0.0, 0.0, 1.0, 0.0)
    share, effective = fault_weight / weight, weight**2 / square_weight
    return FaultShare(share, *wilson_interval(share * effective, effective, z), effective)


def estimate_from_tallies(episodes: Iterable[Mapping[str, int]]) -> FaultShare:
    names = ("audit_weight", "audit_fault_weight", "audit_square_weight")
    sums = (
        np.array([[tallies.get(name, 0) for name in names] for tallies in episodes])
        .reshape(-1, 3)
        .sum(axis=0)
    )
    return _estimate(*(sums / _SCALE).tolist())


def distance_band(distance: float) -> int:
    """By the distance from a stage's examples, in units of its reach."""
    return int(min(distance * BANDS, BANDS - 1))


@dataclass
class AuditBook:
    """For each band, faded: the chunks that its audits stand for, the faults found, and the audits made.

    Within a band every audit is a fair sample whatever its probability, so only the bands are weighted.
    """

    sums: Floats = field(default_factory=lambda: np.zeros((BANDS, 3)))

    def add(self, audit: Audit) -> None:
        self.sums *= FADE
        self.sums[audit.band] += (1 / audit.probability, float(audit.fault), 1.0)

    def estimate(self, bands: Iterable[int] = range(BANDS), z: float = 1.96) -> FaultShare:
        audited = [band for band in bands if self.sums[band, 2] > 0]
        chunks, faults, audits = self.sums[audited].T
        fault_weight = min(chunks @ (faults / audits), chunks.sum())
        return _estimate(float(chunks.sum()), float(fault_weight), float(chunks @ (chunks / audits)), z)

    def safe_bands(self, max_share: float) -> frozenset[int]:
        """The most bands, safest first, that can be released within the bound. Each needs its own audits."""
        audited = [band for band in range(BANDS) if self.sums[band, 2] >= MIN_AUDITS]
        for count in range(len(audited), 0, -1):
            if self.estimate(audited[:count], ONE_SIDED_Z).high <= max_share:
                return frozenset(audited[:count])
        return frozenset()
