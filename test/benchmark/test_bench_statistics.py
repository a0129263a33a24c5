import math

import numpy as np
import pytest

from arm_harness.benchmark.document import markdown_table
from arm_harness.benchmark.findings import Check
from arm_harness.benchmark.rivals import rate_for
from arm_harness.benchmark.stats import ratio, saving, success_gain, total
from arm_harness.util.intervals import Estimate


def episodes(name, values):
    return [{"task": "t", "seed": seed, name: value} for seed, value in enumerate(values)]


def test_the_paired_success_interval_matches_a_worked_example():
    # 2 wins and 8 losses in 100: (2.5 - 8.5) / 102 -+ 1.96 * sqrt(11 - 36 / 102) / 102.
    ours = episodes("success", [1] * 2 + [0] * 8 + [1] * 90)
    theirs = episodes("success", [0] * 2 + [1] * 98)
    gain = success_gain(ours, theirs)
    assert (gain.value, gain.low, gain.high) == pytest.approx((-6, -12.152, 0.388), abs=1e-3)


def test_equal_runs_do_not_claim_certainty():
    same = episodes("success", [1] * 20)
    assert success_gain(same, same).low < -5


def test_the_ratio_interval_covers_the_truth_about_95_times_in_100():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):
        difficulty = rng.gamma(4, 10, size=60)
        ours, theirs = (episodes("calls", rng.poisson(share * difficulty)) for share in (0.4, 1))
        found = ratio(ours, theirs, "calls")
        covered += found.low <= 0.4 <= found.high
    assert 180 <= covered <= 198


def test_pairing_cancels_what_a_layout_does_to_both():
    sizes = [10, 200, 30, 4000, 50]
    found = saving(episodes("calls", sizes), episodes("calls", [4 * each for each in sizes]), "calls")
    assert (found.low, found.value, found.high) == pytest.approx((75, 75, 75))


def test_runs_on_different_layouts_cannot_be_paired():
    some = episodes("calls", [1, 2])
    with pytest.raises(ValueError, match="same layouts"):
        ratio(some, some[::-1], "calls")


def test_totals_reach_into_counts_and_lists():
    some = [{"reviews": {"audit": 2}, "irreversible": ["a", "b"]}, {"reviews": {}, "irreversible": []}]
    assert [total(some, name) for name in ("reviews.audit", "irreversible", "missed_faults")] == [2, 2, 0]


def test_a_check_is_met_on_its_bound_and_short_beyond_it_or_with_nothing_measured():
    nothing = ratio(episodes("faults", [0]), episodes("faults", [0]), "faults")
    measured = (100 - 100 * (0.1 + 0.2) / 0.5, 39.99, 85.01, math.nan, nothing, Estimate(41, 0, 100))
    verdicts = [Check("", each, 40, 85).verdict for each in measured]
    assert verdicts == ["pass", "short", "short", "short", "short", "pass"]


@pytest.mark.parametrize("target", [12, 20, 30, 38])
@pytest.mark.parametrize(
    ("calls_at", "anchor"),
    [(lambda rate: 1 + 39 * rate**0.7, {0.0: 0.0}), (lambda rate: 11 + 29 * rate**1.3, {1.0: 40.0})],
    ids=["blind", "gates"],
)
def test_calibration_homes_in_on_the_target(calls_at, anchor, target):
    calls, rate = dict(anchor), target / 40 if 0.0 in anchor else 0.3
    for _ in range(2):
        calls[rate] = calls_at(rate)
        rate = rate_for(target, calls, rate)
    assert calls_at(rate) == pytest.approx(target, rel=0.04)


def test_a_noisy_point_does_not_starve_a_rival():
    assert rate_for(35, {0.84: 41, 1.0: 40}, 0.84) == pytest.approx(0.84 * 35 / 41)


def test_a_table_keeps_its_shape_whatever_a_task_is_called():
    rows = [{"task": "a|b", "empty": "", "ratio": Estimate(math.nan, math.nan, math.nan), "count": 1200}]
    lines = ["| task | ratio | count |", "| --- | ---: | ---: |", "| a\\|b | n/a | 1,200 |"]
    assert markdown_table(rows).splitlines() == lines
