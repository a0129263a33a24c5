"""Keeps a few wild values from setting the scale by which all others are measured."""

import numpy as np
from numpy.typing import NDArray

from arm_harness.geometry import Floats

MIN_SPREAD = 0.01
"""A value that never varied is given this deviation, so that rounding alone does not make it novel."""
TAIL = 0.05
WILD = 10.0
"""A value is wild this many times the usual range beyond it. Smaller would take rare moments for glitches."""


def usual_range(values: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest of each column's values that are not wild."""
    low = np.quantile(values, TAIL, axis=0, method="higher")
    high = np.quantile(values, 1 - TAIL, axis=0, method="lower")
    reach = WILD * np.maximum(np.abs(high - low), MIN_SPREAD)
    tame: NDArray[np.bool_] = (values >= low - reach) & (values <= high + reach)
    return values.min(axis=0, where=tame, initial=np.inf), values.max(axis=0, where=tame, initial=-np.inf)


def tamed(values: Floats) -> Floats:
    """A wild value is drawn in to just beyond the others of its column, so it keeps its place in order."""
    low, high = usual_range(values)
    margin = np.maximum(high - low, MIN_SPREAD)
    return np.asarray(np.clip(values, low - margin, high + margin))


def spread(rows: Floats) -> Floats:
    """What to divide rows by when they have no units, so that each column counts about the same."""
    return np.asarray(np.maximum(tamed(rows).std(axis=0), MIN_SPREAD))


def usual_longest(distances: Floats, percentile: float) -> float:
    """A high percentile of distances, without those that are wild beside the median."""
    limit = WILD * max(float(np.median(distances)), 1.0)
    return float(np.percentile(distances[distances <= limit], percentile))
