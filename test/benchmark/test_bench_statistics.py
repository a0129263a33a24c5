import math

import numpy as np
import pytest
from scipy import stats

from arm_harness.benchmark.findings import Check
from arm_harness.benchmark.rivals import interval
from arm_harness.views.statistics import Estimate, ratio, saving, share, success, success_gain, total
from arm_harness.views.tables import Table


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
        ratio(some, some[:1], "calls")


def test_totals_reach_into_counts_and_lists():
    some = [{"reviews": {"audit": 2}, "irreversible": ["a", "b"]}, {"reviews": {}, "irreversible": []}]
    assert [total(some, name) for name in ("reviews.audit", "irreversible", "missed_faults")] == [2, 2, 0]


def test_a_check_is_met_on_its_bound_and_short_beyond_it_or_with_nothing_measured():
    nothing = ratio(episodes("faults", [0]), episodes("faults", [0]), "faults")
    measured = (100 - 100 * (0.1 + 0.2) / 0.5, 39.99, 85.01, math.nan, nothing, Estimate(41, 0, 100))
    verdicts = [Check("", each, 40, 85).verdict for each in measured]
    assert verdicts == ["pass", "short", "short", "short", "short", "pass"]


@pytest.mark.parametrize(("part", "whole"), [(0, 7), (3, 10), (20, 20)])
def test_a_share_has_wilsons_interval(part, whole):
    found, wanted = share(part, whole), stats.binomtest(part, whole).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(wanted, abs=1e-4)


def test_three_stores_that_agree_are_no_more_evidence_than_one():
    ours, theirs = episodes("success", [1] * 15 + [0] * 5), episodes("success", [1] * 20)
    assert success(ours * 3) == success(ours)
    assert success_gain(ours * 3, theirs) == success_gain(ours, theirs)
    assert success_gain(ours + theirs, theirs).value == -12.5


def test_an_unscored_episode_is_neither_solved_nor_failed():
    ours, theirs = episodes("success", [True, None, None]), episodes("success", [True, True, False])
    assert (success(ours).value, success_gain(ours, theirs).value) == (100, 0)


@pytest.mark.parametrize("target", [4, 8, 15])
def test_the_second_interval_spends_about_our_calls_though_recovery_adds_some(target):
    def spent(variant):
        gap = float(variant.by_task["t"]["review"].partition(":")[2])
        return episodes("teacher_calls", [1 + 1.6 * 40 / gap])

    ours = [{"task": "t", "teacher_calls": target, "chunks": 40}]
    (second,) = spent(interval(["t"], ours, spent(interval(["t"], ours))))
    assert second["teacher_calls"] == pytest.approx(target, rel=0.02)


def test_a_table_keeps_its_shape_whatever_a_task_is_called():
    rows = [{"task": "a|b", "empty": "", "ratio": Estimate(), "count": 1200}]
    lines = ["| task | ratio | count |", "| ---- | ----: | ----: |", "| a\\|b |   n/a | 1,200 |"]
    assert str(Table("Odd", rows)).splitlines() == ["Odd:", "", *lines]
