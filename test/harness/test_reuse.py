"""Decision graphs, background reviews and the bound on the share of faults."""

import math

import numpy as np
import pytest

from arm_harness.arbiter.audits import Audit, AuditBook, estimate_from_tallies
from arm_harness.arbiter.experience import ChunkLesson, Experience, Lessons
from arm_harness.arbiter.stages import Match
from arm_harness.arbiter.tool_features import SIZE
from arm_harness.control.primitives import Grip, MoveBy, MoveTo
from arm_harness.geometry import Pose
from arm_harness.harness.events import Command, Decision, Reading, Recovery, Reuse
from arm_harness.harness.guards import Choice, only_eligible, truth
from arm_harness.harness.learned_nodes import LearnedGraph, learned_nodes, tool_relative
from arm_harness.settings.reuse import ReuseSettings
from arm_harness.settings.review import TrustSettings
from arm_harness.teacher.replies import Graph, Guard, Node
from harness.toy import BY_TRUST, PLAIN, START, approve, correct, sensible

NO_AUDITS = BY_TRUST | {"gates.audit_rate": 0.0}
TEACHERS_ONLY = NO_AUDITS | {
    "reuse.confirmations": 100,
    "reuse.at_contact": False,
    "background.enabled": False,
}
YES, NO, UNKNOWN = (Reading("width_m", value, 0, 1) for value in (0.5, 2.0, math.nan))


def with_graph(*nodes):
    return lambda request: Graph(approve(request), nodes) if request.id == 1 else approve(request)


def test_a_guard_is_true_false_or_unknown():
    assert [truth(each) for each in ([YES], [YES, NO], [YES, UNKNOWN], [NO, UNKNOWN])] == [
        True,
        False,
        None,
        False,
    ]


@pytest.mark.parametrize(
    ("readings", "chosen"),
    [((YES, NO), "0"), ((NO, YES), "1"), ((YES, YES), None), ((YES, UNKNOWN), None), ((NO, NO), None)],
)
def test_a_node_runs_only_when_it_alone_can_be_eligible(readings, chosen):
    choice = only_eligible(Choice(str(i), "teacher", (), (each,)) for i, each in enumerate(readings))
    assert (choice and choice.node) == chosen


def test_confirmed_approvals_answer_later_reviews_and_each_reuse_is_recorded(toy):
    plain = toy.learn().run(frozen=True, **PLAIN, **NO_AUDITS)
    assert not toy.seen(Reuse)
    full = toy.run(frozen=True, **NO_AUDITS)
    assert full.success
    assert full.teacher_calls < plain.teacher_calls
    assert full.longest_unseen_steps <= 60
    reuse = toy.seen(Reuse)[0]
    assert (reuse.origin, reuse.replaced) == ("learned", "stage_entry")
    assert all(each.low <= each.value <= each.high for each in reuse.readings)


def test_two_confirmations_are_not_enough(toy):
    toy.learn(2).run(**NO_AUDITS)
    assert not toy.seen(Reuse)


def test_reuse_at_contact_can_be_turned_off(toy):
    sure = NO_AUDITS | {"frozen": True, "reuse.contact_trust": 0.0, "reuse.contact_likeness": 1.0}
    toy.learn(12).run(**sure)
    assert "contact" in [reuse.replaced for reuse in toy.seen(Reuse)]
    toy.run(**sure, **{"reuse.at_contact": False})
    assert "contact" not in [reuse.replaced for reuse in toy.seen(Reuse)]


@pytest.mark.parametrize(
    ("shifts_m", "reused"),
    [((0.01, 0.011, 0.009), True), ((0.01, -0.01, 0.03), False)],
    ids=["the same fix", "a different fix each time"],
)
def test_a_correction_is_reused_once_it_has_worked_in_three_episodes(shifts_m, reused):
    experience, here = Experience(), np.zeros(SIZE)
    for shift_m in shifts_m:
        moves = tool_relative([MoveBy(dx_m=shift_m)], Pose.down(START))
        experience.learn(Lessons([ChunkLesson("s", here, ok=False, mended_by=moves)]), TrustSettings())
    graph = LearnedGraph(learned_nodes(experience, ReuseSettings()), ReuseSettings())
    turned = Pose.down(START, math.pi / 2)
    choice = graph.choose(here, Match("s", "s", False, 0, 1), contact=False, tracking_m=0, tool=turned)
    assert bool(choice) == reused
    if reused:
        assert (choice.action[0].dx_m, choice.action[0].dy_m) == pytest.approx((0, 0.01))
    young = Match("", "s", False, math.inf, reach=0.0)
    assert graph.choose(here, young, contact=False, tracking_m=0, tool=turned) is None


def test_once_risk_is_fitted_a_proven_correction_answers_a_likely_fault(toy):
    walk = toy.student.infer

    def swerves_once(seen):
        toy.student.drift_m = (
            0.02 + toy.arm.rng.uniform(0, 1e-4) if abs(seen.arm.tool.position_m[1]) < 0.01 else 0.0
        )
        return walk(seen)

    toy.student.infer = swerves_once
    quiet = {"frozen": True, "gates.audit_rate": 0.0}
    asked = toy.learn().run(**quiet, **{"reuse.enabled": False})
    answered = toy.run(**quiet)
    assert ["likely_fault" in each.reasons for each in toy.seen(Decision) if each.route == "reuse"] == [True]
    assert answered.success and answered.teacher_calls < asked.teacher_calls


def test_a_correction_is_kept_relative_to_the_tool():
    legs = tool_relative([MoveTo(0.5, 0.11, 0.1), Grip(0.0)], Pose.down((0.5, 0.1, 0.12), math.pi / 2))
    assert np.allclose(legs, [(0.01, 0, -0.02, 0, -1), (0, 0, 0, 0, 0)])


def test_the_teachers_graph_runs_in_order_and_hands_back_when_no_guard_holds(toy):
    toy.learn().teacher.rule = with_graph(
        Node("step", (Guard("width_m", 0.07, 0.09),), (MoveBy(dy_m=0.01),)),
        Node("go on", (Guard("tool_y_m", -1, -0.25),), after=("step",)),
    )
    result = toy.run(**TEACHERS_ONLY, **{"trust.tolerance": 0.1})
    assert [(each.origin, each.node) for each in toy.seen(Reuse)] == [
        ("teacher", "step"),
        ("teacher", "go on"),
    ]
    assert result.as_json()["steps_by_source"]["graph"] > 0
    assert toy.teacher.requests[1].observation.arm.tool.position_m[1] > -0.3


def test_an_open_fault_and_an_unfamiliar_state_reach_the_teacher_despite_a_graph(toy):
    anything = Node("anything", (Guard("width_m", 0, 1),))
    toy.learn().teacher.rule = lambda request: Graph(
        correct(request) if request.id == 1 else approve(request), (anything,)
    )
    toy.run(frozen=True, **TEACHERS_ONLY)
    assert toy.seen(Decision)[1].route == "review"
    toy.student.drift_m = 0.06
    toy.run(**TEACHERS_ONLY)
    assert all(each.route == "review" for each in toy.seen(Decision) if "unfamiliar" in each.reasons)
    assert "unfamiliar" in toy.reasons()[2]


def test_a_failed_audit_retires_the_node_for_later_episodes(toy):
    toy.learn().run(frozen=True, **NO_AUDITS)
    node = toy.seen(Reuse)[0].node
    toy.teacher.rule = lambda request: correct(request) if request.id == 1 else approve(request)
    assert toy.run(**BY_TRUST, **{"gates.audit_rate": 1.0}).as_json()["retired_nodes"] == 1
    toy.teacher.rule = sensible
    toy.run(frozen=True, **NO_AUDITS)
    assert node not in [each.node for each in toy.seen(Reuse)]


def test_a_background_review_lets_the_arm_go_on_to_the_cap_and_the_rest_of_the_wait_counts(toy):
    routine = {"frozen": True, "reuse.enabled": False, "trust.tolerance": 0.15} | NO_AUDITS
    result = toy.learn().run(**routine)
    start = next(index for index, each in enumerate(toy.seen(Decision)) if each.route == "background")
    assert toy.bases()[start : start + 6] == ["released"] * 6
    held_s = result.steps * 0.05 + result.teacher_calls * 7.01
    backgrounds = sum(each.route == "background" for each in toy.seen(Decision))
    assert held_s - backgrounds * 3.0 - 1e-6 <= result.robot_time_s < held_s - 2.9
    assert toy.run(**routine).trajectory_sha256 == result.trajectory_sha256


def test_a_bad_background_verdict_stops_the_arm_and_starts_recovery_without_its_stale_correction(toy):
    toy.learn().teacher.rule = lambda request: correct(request) if request.id == 2 else approve(request)
    toy.run(**{"reuse.enabled": False, "trust.tolerance": 0.15, "teacher.latency_s": 1.0} | NO_AUDITS)
    fault = toy.events.index(Recovery("correct", "astray"))
    assert type(toy.events[fault - 1]).__name__ == "Braked"
    assert next(each for each in toy.events[fault:] if isinstance(each, Decision)).reasons[0] == "recovery"
    assert "corrected" not in [each.basis for each in toy.seen(Command)]


def test_the_weighted_interval_covers_the_true_share_when_the_audit_rate_changes():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):
        rates, shares = np.repeat([0.05, 0.4], 2000), np.repeat([0.02, 0.1], 2000)
        faults = rng.random(4000) < shares
        picked = np.flatnonzero(rng.random(4000) < rates)
        sums = [Audit(5, rates[i], bool(faults[i])).tallies() for i in picked]
        estimate = estimate_from_tallies(sums)
        covered += estimate.low <= faults.mean() <= estimate.high
    assert covered >= 185


def audited(*audits):
    book = AuditBook()
    for audit in audits:
        book.add(audit)
    return book


def test_only_the_bands_whose_audits_meet_the_bound_are_released():
    assert not AuditBook().safe_bands(0.05)
    book = audited(
        *(audit for i in range(200) for audit in (Audit(1, 1.0, False), Audit(7, 1.0, i % 2 == 0)))
    )
    assert (book.safe_bands(0.05), book.safe_bands(0.4)) == ({1}, {1, 7})


def test_clean_audits_of_near_bands_release_no_other_band():
    book = audited(*[Audit(0, 1.0, False), Audit(1, 1.0, False)] * 40, Audit(9, 1.0, False))
    assert book.safe_bands(0.05) == {0, 1}


@pytest.mark.parametrize("fit", [False, True])
def test_a_tighter_bound_reviews_more_until_audits_show_that_it_is_met(toy, fit):
    strict = {"risk.fit": fit, "risk.max_share": 0.02}
    first = toy.learn(**{"risk.fit": False}).run(**strict)
    assert first.as_json()["reviews"]["risk"] > 10
    assert toy.run(200, 14, **strict).teacher_calls < 0.6 * first.teacher_calls


def test_one_rare_audit_does_not_undo_what_many_certain_ones_showed():
    book = audited(*[Audit(5, 1.0, False)] * 200, Audit(5, 0.05, False))
    assert book.safe_bands(0.02) == {5}


def test_a_hundred_clean_audits_do_not_vouch_for_one_percent():
    book = audited(*[Audit(5, 1.0, False)] * 100)
    assert (book.safe_bands(0.01), book.safe_bands(0.05)) == (set(), {5})
