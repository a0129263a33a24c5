"""The chance that the teacher refuses a chunk, fitted to its past verdicts with extremely randomised trees.

The store keeps the cases and never the trees, which are fitted again between episodes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from arm_harness.arbiter.outliers import spread, tamed, usual_longest
from arm_harness.geometry import Floats

CONTEXT = ("the step", "following a fault", "the claim to be done")
"""The first signals of every case, which come from the episode and not from the featurizer."""
FOREST = {"n_estimators": 32, "max_depth": 14, "min_samples_leaf": 2, "max_features": 0.6, "random_state": 0}
NOVELTY = 1.3
"""A proposal is novel this many times as far from its nearest case as 99% of cases are. Smaller asks more."""
MIN_NOVEL_DISTANCE = 1.0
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
class Neighbours:
    """The nearest past cases. If every approved one is far, `novel` is the signal that differs most."""

    cases: tuple[Case, ...]
    novel: int | None


class RiskModel:
    def __init__(self, cases: Sequence[Case]) -> None:
        # scikit-learn takes a second to import, which a run with no fit need not pay.
        from sklearn.ensemble import ExtraTreesRegressor

        # The trees cut at random between a signal's extremes, so one wild case would hide that signal.
        signals = np.array([case.signals for case in cases])
        signals[:, len(CONTEXT) :] = tamed(signals[:, len(CONTEXT) :])
        forest = ExtraTreesRegressor(**FOREST).fit(signals, [float(case.refused) for case in cases])
        self._trees = [(estimator.tree_, estimator.tree_.value[:, 0, 0]) for estimator in forest.estimators_]

    def risk(self, signals: Floats) -> float:
        # Tree by tree, since the forest's own `predict` takes milliseconds to check one row.
        row = signals.astype(np.float32)[None]
        return float(sum(risks[tree.apply(row)[0]] for tree, risks in self._trees)) / len(self._trees)


class Casebook:
    """Finds the cases nearest a proposal. Trees give an answer even where they have seen nothing.

    Only approved cases set the scale and make a proposal familiar, so that no refusal makes one look safer.
    """

    def __init__(self, cases: Sequence[Case]) -> None:
        self._cases = list(cases)
        signals = np.array([case.signals[len(CONTEXT) :] for case in cases])
        self._approved = np.flatnonzero([not case.refused for case in cases])
        self._spread = spread(signals[self._approved])
        self._scaled = signals / self._spread
        approved = self._scaled[self._approved]
        episodes = np.array([case.episode for case in cases])[self._approved]
        nearest = np.where(episodes[:, None] == episodes, np.inf, cdist(approved, approved)).min(axis=1)
        self._novel_distance = max(NOVELTY * usual_longest(nearest, 99), MIN_NOVEL_DISTANCE)

    def neighbours(self, signals: Floats) -> Neighbours:
        """`novel` counts among the featurizer's signals, which follow the context."""
        scaled = signals[len(CONTEXT) :] / self._spread
        distances = cdist(scaled[None], self._scaled)[0]
        nearest = np.argsort(distances, kind="stable")[:NEAREST_CASES]
        approved = self._approved[distances[self._approved].argmin()]
        is_novel = distances[approved] > self._novel_distance
        return Neighbours(
            cases=tuple(self._cases[index] for index in nearest),
            novel=int(np.abs(scaled - self._scaled[approved]).argmax()) if is_novel else None,
        )
