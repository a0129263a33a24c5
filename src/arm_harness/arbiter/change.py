"""Notices that the world is no longer the one that experience was learned in."""

import math
from collections.abc import Sequence

import numpy as np

from arm_harness.arbiter.doubts import MOST_OWED, Doubts
from arm_harness.arbiter.outliers import tamed

WORSENING = 0.15
"""The change that is watched for: this share of the chunks that were good becomes faults."""
LEAST_RISK = 0.015
"""No prediction is believed below this, so that one surprise cannot raise the alarm."""
SUSPICIOUS, ALARM = 2.0, 6.0
"""Log-likelihood ratios. A lower alarm notices sooner, and suspends good experience more often."""
MOST_AN_EPISODE = 4.0
"""One episode cannot raise the alarm by itself, since one hard layout is no change."""
SUSPICIOUS_AUDIT_RATE = 0.5
MIN_SCENES, LATEST_SCENES, MAX_SCENES = 8, 3, 50
SCENE_DEVIATIONS = 4.0
LEAST_DEVIATION = 0.01

MORE_FAULTS = "the teacher refuses far more chunks than experience predicts"
OTHER_SCENE = "the scene's light or colours differ from those of earlier episodes"


class ChangeWatch:
    """One episode's. `change` says how the world seems to have changed, once an alarm has been raised."""

    def __init__(self, doubts: Doubts, surprise: float) -> None:
        self._doubts = doubts
        self.surprise = self._first_surprise = surprise
        self.change = ""

    def alarm(self, cause: str) -> None:
        self.change = self.change or cause
        self._doubts.alarms += 1
        self._doubts.check.demand()

    def heard(self, risk: float, *, fault: bool) -> None:
        """A verdict, on a chunk of which experience expected a fault with this chance."""
        self.surprise = min(
            surprise_after(self.surprise, risk, fault), self._first_surprise + MOST_AN_EPISODE
        )
        if self.surprise > ALARM:
            self.alarm(MORE_FAULTS)
            self._doubts.check.demand(MOST_OWED)
            self.surprise = self._first_surprise = 0.0
        self._doubts.surprise = self.surprise

    def audit_rate(self, usual: float) -> float:
        return max(usual, SUSPICIOUS_AUDIT_RATE) if usual and self.surprise > SUSPICIOUS else usual


def surprise_after(surprise: float, risk: float, refused: bool) -> float:
    """Page's cumulative sum. It grows with refusals that were not predicted, and falls with approvals."""
    expected = max(risk, LEAST_RISK)
    worse = expected + (1 - expected) * WORSENING
    ratio = worse / expected if refused else 1 - WORSENING
    return max(surprise + math.log(ratio), 0.0)


def scene_differs(colour: tuple[float, ...], earlier: Sequence[tuple[float, ...]]) -> bool:
    """Whether an episode's first pictures have a mean colour far from those of the earlier episodes."""
    if not colour or len(earlier) < MIN_SCENES:
        return False
    seen = np.array(earlier)
    deviations = np.maximum(tamed(seen).std(axis=0, ddof=1), LEAST_DEVIATION)
    # A deviation from few episodes is itself uncertain.
    limit = SCENE_DEVIATIONS * (1 + MIN_SCENES / 2 / len(earlier)) * deviations
    # A light that stays becomes the usual one.
    usual = (np.median(seen, axis=0), np.median(seen[-LATEST_SCENES:], axis=0))
    return all((np.abs(colour - each) > limit).any() for each in usual)
