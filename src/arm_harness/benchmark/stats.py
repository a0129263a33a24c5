"""Means and paired 95% intervals over episodes. A field that an episode lacks counts as zero."""

import math

import numpy as np

from arm_harness.arbiter.trust import wilson_interval
from arm_harness.benchmark.lab import Episodes
from arm_harness.geometry import Floats
from arm_harness.util.intervals import Z_95, Estimate, share_difference
from arm_harness.util.rng import keyed_rng

RESAMPLES = 2000


def column(episodes: Episodes, name: str) -> Floats:
    """`name` may reach inside, as in `reviews.contact`. A list counts as its length."""
    outer, _, inner = name.partition(".")
    values = [each[outer].get(inner, 0) if inner else each.get(outer, 0) for each in episodes]
    return np.array([len(each) if isinstance(each, list | tuple) else each for each in values], dtype=float)


def total(episodes: Episodes, name: str) -> int:
    return round(float(column(episodes, name).sum()))


def mean(episodes: Episodes, name: str) -> float:
    return float(column(episodes, name).mean())


def percent(episodes: Episodes, part: str, whole: str) -> float:
    count = total(episodes, whole)
    return 100 * total(episodes, part) / count if count else math.nan


def success(episodes: Episodes) -> Estimate:
    """In percent of the episodes that were scored, with Wilson's interval."""
    verdicts = [each["success"] for each in episodes if each["success"] is not None]
    solved, count = sum(verdicts), len(verdicts)
    if not count:
        return Estimate(math.nan, math.nan, math.nan)
    low, high = wilson_interval(solved, count, Z_95)
    return Estimate(100 * solved / count, 100 * low, 100 * high)


def success_gain(ours: Episodes, theirs: Episodes) -> Estimate:
    """In points, with Agresti and Min's paired interval, which keeps a width when no pair differs."""
    _check_paired(ours, theirs)
    gain = share_difference(column(ours, "success") - column(theirs, "success"))
    return Estimate(100 * gain.value, 100 * gain.low, 100 * gain.high)


def ratio(ours: Episodes, theirs: Episodes, name: str) -> Estimate:
    """Our total over theirs. The bootstrap draws layouts, the same for both, within each task."""
    _check_paired(ours, theirs)
    top, bottom = column(ours, name), column(theirs, name)
    if not bottom.sum():
        return Estimate(math.nan, math.nan, math.nan)
    tasks, rng = np.array([each["task"] for each in ours]), keyed_rng(0, "bootstrap")
    strata = [np.flatnonzero(tasks == task) for task in np.unique(tasks)]
    draws = np.hstack([rng.choice(stratum, (RESAMPLES, len(stratum))) for stratum in strata])
    tops, bottoms = top[draws].sum(axis=1), bottom[draws].sum(axis=1)
    ratios = np.divide(tops, bottoms, out=np.full(RESAMPLES, np.inf), where=bottoms > 0)
    low, high = np.quantile(ratios, [0.025, 0.975], method="nearest").tolist()
    return Estimate(float(top.sum() / bottom.sum()), low, high)


def saving(ours: Episodes, theirs: Episodes, name: str) -> Estimate:
    """How many percent less than theirs."""
    share = ratio(ours, theirs, name)
    return Estimate(100 - 100 * share.value, 100 - 100 * share.high, 100 - 100 * share.low)


def _check_paired(ours: Episodes, theirs: Episodes) -> None:
    if [(each["task"], each["seed"]) for each in ours] != [(each["task"], each["seed"]) for each in theirs]:
        raise ValueError("a paired interval needs the same layouts in the same order")
