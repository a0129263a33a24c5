"""Each episode is counted once, and each call is counted and capped, however it ended."""

import json
import random
from pathlib import Path

import pytest
import yaml

from arm_harness.errors import ArmFault, BudgetSpent, Stopped
from arm_harness.evidence.reader import find_recordings
from arm_harness.harness.budget import Budget
from arm_harness.harness.events import Command, Decision, Result
from arm_harness.harness.plant import Outcome
from arm_harness.run import run_episodes
from arm_harness.run.ending import ends_run
from arm_harness.teacher.contract import Answer
from arm_harness.teacher.request import Request
from arm_harness.util.resources import shipped
from arm_harness.views.groups import grouped
from arm_harness.views.headline import headline
from arm_harness.views.overview import overview
from arm_harness.views.progress import summary_line
from evidence.recorded import result_of, settings_in
from harness.billing_teacher import PRICE_USD
from harness.toy import BY_TRUST, Done

TEACHER = f"{Path(__file__).with_name('billing_teacher.py')}:Billing"


@pytest.fixture
def billed(tmp_path, monkeypatch):
    """Settings for short episodes under a plan, and a function that counts the teacher's own bill."""

    def make(plan, **flags):
        monkeypatch.setenv("PLAN", json.dumps(plan))
        monkeypatch.setenv("BILL", str(bill))
        own = {"teacher.provider": "python", "teacher.model": TEACHER, "teacher.timeout_s": 1}
        return settings_in(tmp_path, task=str(task), **own | flags)

    bill, task = tmp_path / "bill", tmp_path / "short.yaml"
    bill.touch()
    lift = shipped("config", "tasks", "lift.yaml")
    fields = yaml.safe_load(lift.read_text()) | {"student": str(lift.with_suffix(".onnx"))}
    task.write_text(yaml.safe_dump(fields | {"budgets": fields["budgets"] | {"steps": 50}}))
    return make, lambda: bill.read_text().split()


def cut_short(kind, after):
    """A listener that raises once, at a command."""
    seen = []

    def listen(event):
        seen.extend([event] if isinstance(event, Command) else [])
        if kind and isinstance(event, Command) and len(seen) == after:
            raise kind("cut short")

    return listen


@pytest.mark.parametrize("seed", range(12))
def test_every_episode_and_every_dollar_is_counted_once(billed, tmp_path, seed):
    (make, deeds), rng = billed, random.Random(seed)
    plan = ["approve", *rng.choices(["approve", "doubt", "track", "fail", "hang"], [12, 2, 3, 2, 0.5], k=11)]
    caps = [{}, {"teacher.max_cost_usd": 0.75}, {"teacher.max_calls": 3}, {"teacher.max_tokens": 300}]
    ways = [{"review": "always"}, {"review": "interval:3", "shadow": True}, {"drive": "programs"}]
    flags = caps[seed % 4] | ways[seed % 3] | {"episodes": 3, "workspace.belief": True}
    kind, heard = rng.choice([None, Stopped, ArmFault, KeyboardInterrupt]), []
    listeners = [cut_short(kind, rng.randint(2, 5)), heard.append]
    try:
        given = list(run_episodes(make(plan, **flags), listeners))
    except KeyboardInterrupt:
        given = None

    results = [each for each in heard if isinstance(each, Result)]
    assert given in (None, results)
    assert [each.seed for each in results] == list(range(len(results)))
    for each in results:
        assert (each.success is None) == (each.end_reason in ("stopped", "arm_fault"))
        assert each.teacher_calls == sum(reason.count for reason in each.reviews)
        assert seed % 4 == 0 or each.teacher_calls + each.shadow_calls <= 3
    assert sum(each.teacher_calls + each.shadow_calls for each in results) == len(deeds())
    cost_usd = sum(each.cost_usd for each in results)
    assert PRICE_USD * (len(deeds()) - deeds().count("hang")) <= cost_usd <= PRICE_USD * len(deeds())

    scored = [each.success for each in results if each.success is not None]
    (group,) = grouped(find_recordings([tmp_path / "episodes"])[0])
    shown, spent = overview(group, 100), headline([group], [])[0]
    assert [shown["all"][key] for key in ("count", "scored", "solved")] == [
        len(results),
        len(scored),
        sum(scored),
    ]
    assert spent.amount == pytest.approx(cost_usd) and f"${cost_usd:.2f}" in summary_line(results)


def test_shadow_calls_are_paid_for_and_held_to_the_cap(billed):
    make, deeds = billed
    (result,) = run_episodes(make(["approve"], review="never", shadow=True, **{"teacher.max_cost_usd": 0.5}))
    assert (result.end_reason, result.teacher_calls, result.shadow_calls) == ("call_budget", 0, len(deeds()))
    assert result.cost_usd == result.shadow_cost_usd == 0.5


def test_a_call_that_ran_out_of_time_is_booked_as_the_dearest(billed):
    (result,) = run_episodes(billed[0](["approve", "hang"], review="always"))
    assert (result.end_reason, result.cost_usd, result.tokens_estimated) == ("teacher_error", 0.5, True)


@pytest.mark.parametrize("answered", [True, False])
def test_a_background_call_that_a_stop_cuts_short_is_paid_for(toy, answered):
    toy.learn(**BY_TRUST)
    submit, in_flight = toy.teacher.submit, []

    def start(request):
        call = submit(request)
        if toy.seen(Decision)[-1].route != "background":
            return call
        in_flight.append(request)
        return call if answered else Done(None)

    def stop_at_once(chunk):
        if in_flight:
            raise Stopped("stop")

    toy.teacher.submit, toy.arm.refuse = start, stop_at_once
    result = toy.run(**BY_TRUST, **{"gates.audit_rate": 0.5})
    assert (len(in_flight), result.success, result.tokens_estimated) == (1, None, not answered)
    assert result.teacher_calls == len(toy.seen(Request)) == len(toy.seen(Answer)) + 1
    assert result.tokens >= 110 * result.teacher_calls


@pytest.mark.parametrize(
    ("plan", "endings"),
    [
        (["fail", *["approve"] * 40], ["teacher_error", *["step_budget"] * 3]),
        (["fail"], ["teacher_error"] * 3),
    ],
)
def test_a_failed_review_costs_one_episode_unless_it_keeps_happening(billed, plan, endings):
    results = list(run_episodes(billed[0](plan, review="always", episodes=4)))
    assert [each.end_reason for each in results] == endings


def test_a_failed_review_ends_a_run_with_a_real_arm(tmp_path):
    results = [result_of(), result_of(1, end_reason="teacher_error", error="overloaded")]
    assert not ends_run(settings_in(tmp_path, episodes=9), results)
    assert ends_run(settings_in(tmp_path, episodes=9, transport="ros", **{"hardware.enabled": True}), results)


def test_an_episode_that_the_budget_does_not_let_begin_reports_nothing_of_the_one_before(toy, monkeypatch):
    def spent(_):
        raise BudgetSpent("spent")

    toy.arm.outcome = lambda: Outcome(False, ("dropped",) if toy.arm.at.tick else ())
    assert toy.run().irreversible == ("dropped",)
    monkeypatch.setattr(Budget, "check", spent)
    result = toy.run(101)
    assert (result.end_reason, result.success, result.irreversible) == ("budget", None, ())
