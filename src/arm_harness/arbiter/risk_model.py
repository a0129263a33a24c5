"""The chance that the teacher refuses a chunk, fitted to its past verdicts with extremely randomised trees.

The store keeps the cases and never the trees, which are fitted again between episodes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arm_harness.core.geometry import Floats

FOREST = {"n_estimators": 48, "max_depth": 14, "min_samples_leaf": 2, "max_features": 0.6, "random_state": 0}
RANGE_MARGIN = 0.5
"""A signal is new when it lies outside all that was seen by this share of the span. Smaller asks more."""
MIN_SPAN = 0.01
"""A signal that never varied is given this span, so that rounding alone does not make it new."""
NEAREST_CASES = 3
LEAST_RISK = 0.005
"""A few hundred cases cannot show that a chunk is safer than this."""


@dataclass(frozen=True, eq=False)
class Case:
    """A chunk that the teacher refused, or approved and that then ran. `gates` had forced its review."""

    signals: Floats
    refused: bool
    episode: int
    step: int
    gates: tuple[str, ...] = ()


@dataclass(frozen=True)
class Prediction:
    """`nearest` has the past cases that share most leaves with this one. `novel` indexes a new signal."""

    risk: float
    nearest: tuple[Case, ...]
    novel: int | None


class RiskModel:
    def __init__(self, cases: Sequence[Case]) -> None:
        # scikit-learn takes a second to import, which a run with no fit need not pay.
        from sklearn.ensemble import ExtraTreesRegressor

        self._cases = list(cases)
        signals = np.array([case.signals for case in cases], dtype=np.float32)
        forest = ExtraTreesRegressor(**FOREST)
        forest.fit(signals, [float(case.refused) for case in cases])
        self._trees = [estimator.tree_ for estimator in forest.estimators_]
        self._risks = [tree.value[:, 0, 0] for tree in self._trees]
        self._leaves = np.array([tree.apply(signals) for tree in self._trees], dtype=np.int32)
        low, high = signals.min(axis=0), signals.max(axis=0)
        margin = RANGE_MARGIN * np.maximum(high - low, MIN_SPAN)
        self._low, self._high = low - margin, high + margin

    def predict(self, signals: Floats, ranged: slice) -> Prediction:
        """Only the `ranged` signals can be novel, and `novel` counts among those."""
        # Tree by tree, since the forest's own `predict` takes milliseconds to check one row.
        row = signals.astype(np.float32)[None]
        leaves = [tree.apply(row)[0] for tree in self._trees]
        risk = sum(risks[leaf] for risks, leaf in zip(self._risks, leaves, strict=True)) / len(leaves)
        shared = (self._leaves == np.array(leaves, dtype=np.int32)[:, None]).sum(axis=0)
        nearest = np.argsort(-shared, kind="stable")[:NEAREST_CASES]
        outside = np.flatnonzero(((signals < self._low) | (signals > self._high))[ranged])
        return Prediction(
            risk=float(risk),
            nearest=tuple(self._cases[index] for index in nearest),
            novel=int(outside[0]) if len(outside) else None,
        )
