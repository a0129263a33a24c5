import json

import numpy as np
import pytest
from scipy import stats

from arm_harness.evidence.folder import new_folder
from arm_harness.evidence.summary import Ending
from arm_harness.views.statistics import chance_of_difference, mean_difference, share_difference
from evidence.recorded import foreign_summary, result_of


@pytest.fixture
def ran(tmp_path):
    """Writes summaries alone, which is all that comparing reads."""

    def write(student, verdicts, *, first_seed=0, calls=None, cost_usd=0.0, **settings):
        for index, success in enumerate(verdicts):
            summary = foreign_summary(first_seed + index, student=student, env="gym:Mine", **settings)
            result = result_of(
                summary.seed, success=success, teacher_calls=calls[index] if calls else 5, cost_usd=cost_usd
            )
            summary.result = Ending(**result.as_json())
            summary.write(new_folder(tmp_path, summary.name, summary.seed))

    return write


@pytest.fixture
def compared(cli, tmp_path):
    def read(*flags):
        status, out, _ = cli("compare", tmp_path, "--json", *flags)
        assert status == 0
        return [json.loads(line) for line in out.splitlines()]

    return read


def test_students_are_paired_by_seed_and_a_small_difference_is_called_noise(ran, compared, cli, tmp_path):
    ran("one", [True] * 6 + [False] * 4, calls=[100 * seed for seed in range(10)])
    ran(
        "two",
        [True] * 6 + [False] * 4,
        first_seed=2,
        calls=[100 * seed + 3 + seed % 2 for seed in range(2, 12)],
    )
    (found,) = compared()
    assert (found["pairs"], found["unpaired"]) == (8, 4)
    success, calls = found["measures"]["success"], found["measures"]["teacher_calls"]
    assert (success["a"], success["b"], success["within_noise"]) == (50, 75, True)
    assert (calls["b_minus_a"]["value"], calls["within_noise"]) == (3.5, False)
    printed = cli("compare", tmp_path)[1]
    for text in ("student two (B) against student one (A)", "within noise", "B is higher", "privileged"):
        assert text in printed


def test_a_repeated_seed_is_no_new_evidence(ran, compared):
    ran("one", [False] * 3)
    ran("two", [True] * 3)
    (once,) = compared()
    for _ in range(5):
        ran("one", [False] * 3)
        ran("two", [True] * 3)
    (often,) = compared()
    assert often == once | {"repeats": 30}
    assert often["measures"]["success"]["within_noise"]


def test_unscored_episodes_count_for_calls_and_never_as_failures(ran, compared):
    ran("one", [True] * 8)
    ran("two", [True, True, True, None, None, None, None, None])
    measures = compared()[0]["measures"]
    assert (measures["success"]["pairs"], measures["success"]["b"]) == (3, 100)
    assert measures["teacher_calls"]["pairs"] == 8


def test_a_setting_that_changes_behaviour_makes_a_group_and_one_that_does_not_makes_none(ran, compared):
    ran("one", [True] * 2, gates={"audit_rate": 0.2}, out="here")
    ran("one", [True] * 2, gates={"audit_rate": 0.2}, out="there", first_seed=2)
    ran("one", [True] * 4, gates={"audit_rate": 0.5}, store="another")
    (found,) = compared()
    assert found["pairs"] == 4
    assert (found["a"].split(" · ")[-1], found["b"].split(" · ")[-1]) == (
        "gates.audit_rate=0.2",
        "gates.audit_rate=0.5",
    )


def test_runs_on_two_stores_are_compared_unless_their_mode_reads_no_store(ran, compared):
    for store, calls in [("/long/way/young/store", 8), ("/long/way/old/store", 3)]:
        ran("one", [True] * 2, calls=[calls] * 2, frozen=True, store=store)
        ran("one", [True] * 2, name="other", review="always", store=store)
    (found,) = compared()
    assert [found[side].split(" · ")[-1] for side in "ab"] == ["store=young/store", "store=old/store"]
    assert found["measures"]["teacher_calls"]["b_minus_a"]["value"] == -5


def test_a_success_costs_the_failures_too(ran, compared):
    ran("one", [True] * 8, cost_usd=0.5)
    ran("two", [True, False] * 4, cost_usd=0.1)
    measures = compared()[0]["measures"]
    costs = [measures[key][side] for key in ("cost_usd", "cost_usd_per_success") for side in "ab"]
    assert costs == pytest.approx([0.5, 0.1, 0.5, 0.2])


@pytest.mark.parametrize(("losses", "verdict"), [(0, "within"), (5, "outside")])
def test_as_many_more_episodes_as_the_verdict_asks_for_do_decide_it(losses, verdict, ran, compared):
    def run_ten(first_seed):
        ran("one", [True] * 10, first_seed=first_seed)
        ran("two", [False] * losses + [True] * (10 - losses), first_seed=first_seed, max_loss=15)

    run_ten(0)
    margin = compared()[0]["margin"]
    assert (margin["points"], margin["verdict"]) == (15, "undecided")
    assert 0 < margin["more_episodes"] <= 10
    run_ten(10)
    assert compared()[0]["margin"] == {"points": 15, "verdict": verdict, "more_episodes": None}
    if not losses:
        assert compared("--max-loss", 2)[0]["margin"]["more_episodes"] == 76


def test_the_baseline_is_a_run_of_the_same_seeds_unless_one_is_named(ran, compared):
    ran("warm-up", [True] * 2)
    ran("one", [True] * 2, first_seed=100)
    ran("two", [True] * 2, first_seed=100)
    assert [each["pairs"] for each in compared()] == [0, 2]
    assert all("student two" in each["a"] for each in compared("--baseline", "two"))


def test_a_suite_is_compared_task_by_task_and_together(ran, compared):
    for task in ("push", "pull"):
        ran("one", [False] * 4, name=task)
        ran("two", [True] * 4, name=task)
    verdicts = [(each["pairs"], each["measures"]["success"]["within_noise"]) for each in compared()]
    assert verdicts == [(4, True), (4, True), (8, False)]


def test_one_group_and_an_unknown_baseline_get_one_line(ran, cli, tmp_path):
    ran("one", [True])
    for flags, cause in [((), "nothing to compare"), (("--baseline", "other"), "in no group's name")]:
        status, _, err = cli("compare", tmp_path, *flags)
        assert (status, cause in err, err.count("\n")) == (2, True, 1)


@pytest.mark.parametrize(("wins", "losses"), [(3, 0), (5, 0), (6, 0), (8, 2)])
def test_for_success_the_test_is_mcnemars_exact_one(wins, losses):
    differences = np.array([1.0] * wins + [-1.0] * losses + [0.0] * 20)
    assert chance_of_difference(differences) == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)


def test_the_intervals_hold_the_true_difference_about_95_times_in_100():
    rng = np.random.default_rng(0)
    shares = [share_difference(rng.choice([1.0, -1.0, 0.0], 30, p=[0.3, 0.1, 0.6])) for _ in range(600)]
    means = [mean_difference(rng.normal(0.2, 3.0, 8)) for _ in range(600)]
    for intervals in (shares, means):
        assert 0.92 < np.mean([each.low <= 0.2 <= each.high for each in intervals]) < 0.98
