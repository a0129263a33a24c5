"""Means and paired 95% intervals, for `bench`, `compare`, the report and the scripts in bench/.

A layout is a task and a seed. Where several stores ran one, it counts once, with their mean.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, TypeAlias

import numpy as np

from arm_harness.geometry import Floats
from arm_harness.util.rng import keyed_rng

Episodes: TypeAlias = Sequence[Mapping[str, Any]]
"""Results as `sim --json` prints them. A field that an episode lacks counts as zero."""
Z_95 = 1.96
RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    def times(self, factor: float) -> "Estimate":
        return Estimate(factor * self.value, factor * self.low, factor * self.high)


def column(episodes: Episodes, name: str) -> Floats:
    """`name` may reach inside, as in `reviews.contact`. A list counts as its length, and null as NaN."""
    outer, _, inner = name.partition(".")
    values = [each[outer].get(inner, 0) if inner else each.get(outer, 0) for each in episodes]
    return np.array([len(each) if isinstance(each, list | tuple) else each for each in values], dtype=float)


def total(episodes: Episodes, name: str) -> int:
    return round(float(np.nansum(column(episodes, name))))


def mean(episodes: Episodes, name: str) -> float:
    return float(column(episodes, name).mean())


def percent(episodes: Episodes, part: str, whole: str) -> float:
    count = total(episodes, whole)
    return 100 * total(episodes, part) / count if count else math.nan


def success(episodes: Episodes) -> Estimate:
    """In percent of the layouts that were scored."""
    solved = _by_layout(episodes, "success")
    return share(sum(solved.values()), len(solved)).times(100)


def success_gain(ours: Episodes, theirs: Episodes) -> Estimate:
    """In points, on the layouts that both had scored."""
    _, a, b = _paired(ours, theirs, "success")
    return share_difference(a - b).times(100) if len(a) else Estimate()


def ratio(ours: Episodes, theirs: Episodes, name: str) -> Estimate:
    """Our total over theirs. The bootstrap draws layouts, the same for both, within each task."""
    tasks, top, bottom = _paired(ours, theirs, name)
    if not bottom.sum():
        return Estimate()
    rng = keyed_rng(0, "bootstrap")
    strata = [np.flatnonzero(np.array(tasks) == task) for task in sorted(set(tasks))]
    draws = np.hstack([rng.choice(stratum, (RESAMPLES, len(stratum))) for stratum in strata])
    tops, bottoms = top[draws].sum(axis=1), bottom[draws].sum(axis=1)
    ratios = np.divide(tops, bottoms, out=np.full(RESAMPLES, np.inf), where=bottoms > 0)
    low, high = np.quantile(ratios, [0.025, 0.975], method="nearest").tolist()
    return Estimate(float(top.sum() / bottom.sum()), low, high)


def saving(ours: Episodes, theirs: Episodes, name: str) -> Estimate:
    """How many percent less than theirs."""
    part = ratio(ours, theirs, name)
    return Estimate(100 - 100 * part.value, 100 - 100 * part.high, 100 - 100 * part.low)


def share(part: float, whole: int) -> Estimate:
    """With Wilson's interval. `part` need not be whole, which SciPy's would ask."""
    if not whole:
        return Estimate()
    centre, count = part + Z_95**2 / 2, whole + Z_95**2
    spread = Z_95 * math.sqrt(part * (whole - part) / whole + Z_95**2 / 4)
    return Estimate(part / whole, max((centre - spread) / count, 0.0), min((centre + spread) / count, 1.0))


def share_difference(differences: Floats) -> Estimate:
    """Of two shares, from each pair's difference, which lies between -1 and 1.

    This is Agresti and Min's interval. It adds two pairs, with half a win and half a loss among them, and
    so keeps a width when no pair differs.
    """
    count, gain = len(differences) + 2, float(differences.sum())
    spread = Z_95 * math.sqrt(float(differences @ differences) + 1 - gain**2 / count)
    low, high = max((gain - spread) / count, -1.0), min((gain + spread) / count, 1.0)
    return Estimate(float(differences.mean()), low, high)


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


def ratio_difference(a: Floats, b: Floats, *, paired: bool) -> tuple[Estimate, float]:
    """Of each side's first column's sum over its second's, with the bootstrap's interval and p-value.

    A bound is infinite if the draws too often leave a side with nothing to divide by.
    """
    rng = keyed_rng(0, "bootstrap")
    from_a = rng.integers(len(a), size=(RESAMPLES, len(a)))
    from_b = from_a if paired else rng.integers(len(b), size=(RESAMPLES, len(b)))
    sums_a, sums_b = a[from_a].sum(axis=1), b[from_b].sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        drawn = sums_b[:, 0] / sums_b[:, 1] - sums_a[:, 0] / sums_a[:, 1]
    drawn = drawn[~np.isnan(drawn)]
    low, high = np.quantile(drawn, [0.025, 0.975], method="nearest").tolist()
    value = float(b[:, 0].sum() / b[:, 1].sum() - a[:, 0].sum() / a[:, 1].sum())
    rarer = min(int((drawn <= 0).sum()), int((drawn >= 0).sum()))
    return Estimate(value, low, high), min(2 * (rarer + 1) / (len(drawn) + 1), 1.0)


def _by_layout(episodes: Episodes, name: str) -> dict[tuple[str, int], float]:
    known = defaultdict(list)
    for episode, value in zip(episodes, column(episodes, name), strict=True):
        if not math.isnan(value):
            known[episode["task"], episode["seed"]].append(value)
    return {layout: fmean(values) for layout, values in known.items()}


def _paired(ours: Episodes, theirs: Episodes, name: str) -> tuple[list[str], Floats, Floats]:
    """Each layout's task, and its value on either side."""
    if _by_layout(ours, "seed").keys() != _by_layout(theirs, "seed").keys():
        raise ValueError("a paired interval needs the same layouts")
    a, b = _by_layout(ours, name), _by_layout(theirs, name)
    shared = [layout for layout in a if layout in b]
    return (
        [task for task, _ in shared],
        np.array([a[each] for each in shared]),
        np.array([b[each] for each in shared]),
    )
