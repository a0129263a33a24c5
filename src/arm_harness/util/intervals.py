"""95% intervals for the difference between two ways of running the same layouts."""

import math
from dataclasses import dataclass

import numpy as np

from arm_harness.geometry import Floats
from arm_harness.util.rng import keyed_rng

Z_95 = 1.96


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


def share_difference(differences: Floats) -> Estimate:
    """Of two shares, from each pair's difference of 1, 0 or -1.

    This is Agresti and Min's interval, which keeps a width when no pair differs.
    """
    wins = np.count_nonzero(differences > 0) + 0.5
    losses = np.count_nonzero(differences < 0) + 0.5
    count = len(differences) + 2
    centre = float(wins - losses) / count
    spread = Z_95 * math.sqrt(wins + losses - (wins - losses) ** 2 / count) / count
    return Estimate(float(differences.mean()), max(centre - spread, -1.0), min(centre + spread, 1.0))


def mean_difference(differences: Floats) -> Estimate:
    """With Student's interval, which needs two pairs or more."""
    from scipy import stats

    count, mean = len(differences), float(differences.mean())
    spread = float(stats.t.ppf(0.975, count - 1) * differences.std(ddof=1)) / math.sqrt(count)
    return Estimate(mean, mean - spread, mean + spread)


def chance_of_difference(differences: Floats) -> float:
    """The two-sided p-value of the paired permutation test: each pair's two results change places at random.

    It assumes no distribution, so it holds for the few pairs at which the intervals above are too sure.
    """
    from scipy import stats

    differing = differences[differences != 0]
    if len(differing) < 2:
        return 1.0
    test = stats.permutation_test(
        (differing,),
        np.mean,
        permutation_type="samples",
        n_resamples=2048,
        batch=256,
        random_state=keyed_rng(0, "permutations"),
    )
    return float(test.pvalue)


def independent_difference(a: Floats, b: Floats, *, of_shares: bool) -> tuple[Estimate, float]:
    """Of `b`'s mean from `a`'s, with no pairs, and the p-value of the permutation test.

    The interval is Agresti and Caffo's for shares, and Welch's for other means.
    """
    from scipy import stats

    value = float(b.mean() - a.mean())
    if of_shares:
        counts = np.array([len(a), len(b)]) + 2
        shares = (np.array([a.sum(), b.sum()]) + 1) / counts
        centre, spread = shares[1] - shares[0], Z_95 * math.sqrt((shares * (1 - shares) / counts).sum())
        low, high = max(centre - spread, -1.0), min(centre + spread, 1.0)
    elif a.std() or b.std():
        errors = np.array([each.var(ddof=1) / len(each) for each in (a, b)])
        freedom = errors.sum() ** 2 / (errors**2 / [len(a) - 1, len(b) - 1]).sum()
        low, high = stats.t.interval(0.95, freedom, value, math.sqrt(errors.sum()))
    else:
        low = high = value
    test = stats.permutation_test(
        (a, b),
        lambda x, y, axis: y.mean(axis) - x.mean(axis),
        n_resamples=2048,
        batch=256,
        random_state=keyed_rng(0, "permutations"),
    )
    return Estimate(value, float(low), float(high)), float(test.pvalue)
