"""What a missed fault costs, learned from how episodes ended, and the account of failures against the margin.

A released chunk counts as its chance of being a fault. The cost is the blame for failures over those faults.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arm_harness.geometry import Floats

MAX_ENDINGS = 100
"""Older episodes are forgotten, whatever their outcome."""
KEPT_CHUNKS = 10
PRIOR_COST, PRIOR_FAULTS = 0.1, 4.0
"""At first, one missed fault in ten is taken to lose the episode. That guess weighs as four faults."""
PRIOR_FAILURES = 0.1
"""Of the kind that reviewing everything would have had too."""
IRREVERSIBLE = 3.0
"""An event that cannot be undone weighs as much as this many failures in the cost."""
NEAR = 1 / 8
"""The share of the released chunks that counts as near a proposal."""
PRICE = 0.75
"""A call is worth making if it saves this share of the margin."""
DEBT_SCALE, MOST_DEBT = 2.0, 6.0
"""In episodes. The price falls by a factor of e for each scale of debt."""


@dataclass(frozen=True, eq=False)
class EpisodeEnding:
    """`blame` is the chance that a released chunk lost the episode. It is fixed when the episode ends.

    `vouches` is set for a true success in a simulated world. Each row of `signals` is a released chunk, with
    the `faults` that it stands for and its share of the blame.
    """

    solved: bool | None
    irreversible: bool
    vouches: bool
    blame: float
    signals: Floats
    faults: Floats
    shares: Floats


def weightiest(signals: Floats, risks: Floats, harms: Floats, blame: float) -> tuple[Floats, Floats, Floats]:
    """An ending's `signals`, `faults` and `shares`, for which a few released chunks stand for all."""
    kept = np.argsort(-(harms if blame else risks), kind="stable")[:KEPT_CHUNKS]
    return signals[kept], _adding_to(risks[kept], float(risks.sum())), _adding_to(harms[kept], blame)


def _adding_to(weights: Floats, total: float) -> Floats:
    return weights * (total / max(float(weights.sum()), 1e-12))


def blame_for(harm: float, endings: Sequence[EpisodeEnding]) -> float:
    """A failure is shared between the released chunks' `harm` and the failures that nothing explains."""
    scored = [each for each in endings if each.solved is not None]
    unexplained = sum(1 - each.blame for each in scored if each.irreversible or not each.solved)
    return harm / (harm + (unexplained + PRIOR_FAILURES) / (len(scored) + 1))


def debt(endings: Sequence[EpisodeEnding], margin: float, *, simulated: bool) -> float:
    """The blame, in episodes, beyond what the margin allows.

    In a simulated world each success earns its allowance. In any other, an episode's outcome earns nothing.
    """
    allowed = margin * sum(each.vouches or not simulated for each in endings)
    return max(sum(each.blame for each in endings) - allowed, 0.0)


def price(margin: float, owed: float = 0.0) -> float:
    """The chance of success that a call must save, given the debt."""
    return PRICE * margin * math.exp(-min(owed, MOST_DEBT) / DEBT_SCALE)


class FaultCosts:
    """The cost is a prior that only vouching episodes wear down, plus blame. So a failure can only raise it.

    Blame holds everywhere, and more near the chunks that earned it. Distances are in `spread`s.
    """

    def __init__(self, endings: Sequence[EpisodeEnding], spread: Floats, *, simulated: bool) -> None:
        rows = [
            (
                signals[: len(spread)],
                faults,
                share * (IRREVERSIBLE if each.irreversible else 1.0),
                each.vouches,
            )
            for each in endings
            for signals, faults, share in zip(each.signals, each.faults, each.shares, strict=True)
            if len(signals) >= len(spread)
        ]
        signals = np.array([row[0] for row in rows]).reshape(-1, len(spread))
        self._faults, self._blame, vouches = np.array([row[1:] for row in rows]).reshape(-1, 3).T
        self._spread, self._scaled = spread, signals / spread
        harmless = (vouches > 0) & simulated
        self.harmless = signals[harmless]
        """The signals of the chunks that were released in episodes that vouch."""
        self._prior = PRIOR_COST * PRIOR_FAULTS / (self._faults[harmless].sum() + PRIOR_FAULTS)
        self._overall = self._blame.sum() / (self._faults.sum() + PRIOR_FAULTS)

    @property
    def usual(self) -> float:
        return float(self._prior + self._overall)

    def at(self, signals: Floats) -> float:
        if not self._overall:
            return self.usual
        distances = np.square(self._scaled - signals / self._spread).sum(axis=1)
        near = np.argsort(distances, kind="stable")[: math.ceil(NEAR * len(distances))]
        local = self._blame[near].sum() / (self._faults[near].sum() + PRIOR_FAULTS)
        return float(self._prior + max(self._overall, local))
