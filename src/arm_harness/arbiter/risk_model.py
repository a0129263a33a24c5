"""The chance that the teacher refuses a chunk, fitted to its past verdicts with extremely randomised trees.

The store keeps the cases and never the trees, which are fitted again between episodes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import median_low
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from arm_harness.arbiter.outliers import spread, tamed, usual_longest
from arm_harness.geometry import Floats

CONTEXT = ("the step", "following a fault", "the claim to be done")
"""The first signals of every case, which come from the episode and not from the featurizer."""
FOREST = {"n_estimators": 48, "max_depth": 14, "min_samples_leaf": 2, "max_features": 0.6, "random_state": 0}
NOVELTY = 1.5
"""A proposal is novel this many times as far from its nearest case as 99% of cases are. Smaller asks more."""
MIN_NOVEL_DISTANCE = 1.0
NEAREST_CASES = 3
LEAST_RISK = 0.005
"""A few hundred cases cannot show that a chunk is safer than this."""


@dataclass(frozen=True, eq=False)
class Case:
    """A chunk that the teacher refused, or approved and that then ran."""

    signals: Floats
    refused: bool
    episode: int
    step: int


class RiskModel:
    """It reads the first `width` signals. Cases of format 3 have fewer, and serve while they are the most."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self.width = median_low(len(case.signals) for case in cases if not case.refused)
        self._cases = [case for case in cases if len(case.signals) >= self.width]
        signals = np.array([case.signals[: self.width] for case in self._cases])
        refused = np.array([case.refused for case in self._cases])
        self.approved = [case for case in self._cases if not case.refused]
        self.spread = spread(signals[~refused])
        """Only approved cases set the scale, so that no refusal makes two chunks look alike."""
        self._scaled = signals / self.spread
        # The trees cut at random between a signal's extremes, so one wild case would hide that signal.
        signals[:, len(CONTEXT) :] = tamed(signals[:, len(CONTEXT) :])
        self._trees = _trees(signals.astype(np.float32).tobytes(), refused.tobytes())

    def risk(self, signals: Floats) -> float:
        # Tree by tree, since the forest's own `predict` takes milliseconds to check one row.
        row = signals[: self.width].astype(np.float32)[None]
        risk = float(sum(risks[tree.apply(row)[0]] for tree, risks in self._trees)) / len(self._trees)
        return max(risk, LEAST_RISK)

    def nearest(self, signals: Floats) -> list[Case]:
        distances = np.square(self._scaled - signals[: self.width] / self.spread).sum(axis=1)
        return [self._cases[index] for index in np.argsort(distances, kind="stable")[:NEAREST_CASES]]


class Familiar:
    """Approved cases, and chunks that proved `harmless`. Trees give an answer even far from all of them."""

    def __init__(self, model: RiskModel, harmless: Floats) -> None:
        self._own = slice(len(CONTEXT), model.width)
        self._spread = model.spread[self._own]
        approved = np.array([case.signals[self._own] for case in model.approved]) / self._spread
        episodes = np.array([case.episode for case in model.approved])
        nearest = np.where(episodes[:, None] == episodes, np.inf, cdist(approved, approved)).min(axis=1)
        nearest[np.isinf(nearest)] = 0.0
        self._reach = max(NOVELTY * usual_longest(nearest, 99), MIN_NOVEL_DISTANCE)
        self._known = np.vstack((approved, harmless[:, self._own] / self._spread))

    def novel(self, signals: Floats) -> int | None:
        """If all that is known is far, the one of the featurizer's signals that differs most."""
        scaled = signals[self._own] / self._spread
        distances = cdist(scaled[None], self._known)[0]
        if distances.min() <= self._reach:
            return None
        return int(np.abs(scaled - self._known[distances.argmin()]).argmax())


@lru_cache(maxsize=2)
def _trees(signals: bytes, refused: bytes) -> list[tuple[Any, Floats]]:
    """Remembered, since an episode with no review leaves the cases as they were."""
    # scikit-learn takes a second to import, which a run with no fit need not pay.
    from sklearn.ensemble import ExtraTreesRegressor

    labels = np.frombuffer(refused, bool).astype(float)
    forest = ExtraTreesRegressor(**FOREST).fit(
        np.frombuffer(signals, np.float32).reshape(len(labels), -1), labels
    )
    return [(estimator.tree_, estimator.tree_.value[:, 0, 0]) for estimator in forest.estimators_]
