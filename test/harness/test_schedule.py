"""When the plain schedule asks the teacher."""

from dataclasses import replace
from itertools import groupby, pairwise

import pytest

from arm_harness.arbiter.store import Store
from arm_harness.harness.events import Command, Decision, Proposal
from harness.toy import BY_TRUST, PLAIN, approve, correct

QUIET = PLAIN | {"gates.audit_rate": 0.0}


def stored(toy):
    store = Store(toy.store)
    return store.load(store.keys()[0])


def test_the_first_episode_is_reviewed_throughout(toy):
    result = toy.run()
    assert result.success
    assert all("first_episode" in reasons for reasons in toy.reasons())
    assert result.teacher_calls == result.chunks


def test_calls_fall_as_confirmed_outcomes_accumulate(toy):
    calls = [toy.run(seed, **QUIET).teacher_calls for seed in range(12)]
    assert calls[-1] < calls[0] / 2


def test_entry_and_contact_are_reviewed_whatever_the_record(toy):
    toy.learn().run(**QUIET)
    decisions = toy.seen(Decision)
    for _, visit in groupby((each for each in decisions if each.stage), key=lambda each: each.stage):
        assert "stage_entry" in next(visit).reasons
    assert all("contact" in each.reasons for each in decisions if each.stage == "touch")
    assert "released" in toy.bases()


def test_no_more_than_sixty_steps_run_unreviewed(toy):
    toy.learn().run(**QUIET, **{"trust.tolerance": 1.0})
    assert max(len(list(run)) for basis, run in groupby(toy.bases()) if basis == "released") == 6
    assert ("step_cap",) in toy.reasons()


def test_about_one_released_chunk_in_twenty_is_audited(toy):
    toy.learn().run(100, 60, frozen=True, **PLAIN)
    reasons = [each for episode in toy.history for each in episode if each in ((), ("audit",))]
    assert 0.03 < reasons.count(("audit",)) / len(reasons) < 0.07


def test_a_situation_unlike_any_example_is_unfamiliar(toy):
    toy.learn().student.drift_m = 0.06
    toy.teacher.rule = approve
    toy.run(**QUIET)
    assert "unfamiliar" in toy.reasons()[0]


def test_a_stage_that_lasts_too_long_is_a_stall(toy):
    toy.learn()
    walk = toy.student.infer
    toy.student.infer = lambda seen: replace(walk(seen), offsets=walk(seen).offsets * (1, -1, 1, 1, 1, 1))
    result = toy.run(**QUIET)
    first = next(index for index, reasons in enumerate(toy.reasons()) if "stall" in reasons)
    assert 18 * 1.5 <= first <= 18 * 1.5 + 2
    assert result.end_reason == "step_budget"


def test_skipped_chunks_earn_nothing_and_confirm_nothing(toy):
    before = stored(toy.learn(**{"trust.fade": 1.0})).stages["cross"].record.total
    toy.run(**QUIET, **{"trust.fade": 1.0})
    crossing = [decision.route for decision in toy.seen(Decision) if decision.stage == "cross"]
    assert "review" in crossing
    assert ("review", "review") not in pairwise([*crossing, "release"])
    assert stored(toy).stages["cross"].record.total == before


def test_a_refusal_counts_against_the_stage_and_is_remembered_until_success_nearby(toy):
    good = stored(toy.learn()).stages["cross"].record
    toy.teacher.rule = lambda request: correct(request) if request.id == 1 else approve(request)
    toy.run(**QUIET, **{"teacher.max_calls": 1})
    after = stored(toy)
    assert after.stages["cross"].record.good < good.good
    assert [failure.stage for failure in after.failures] == ["cross"]
    toy.teacher.rule = approve
    toy.run(frozen=True, **QUIET, **{"gates.failure_radius": 50})
    assert any("near_failure" in reasons for reasons in toy.reasons())
    assert toy.teacher.requests[0].failures == ("cross: astray",)
    toy.run(200, 20, review="always")
    assert not stored(toy).failures


def test_audits_notice_a_student_that_got_worse_in_a_way_no_feature_shows(toy):
    toy.learn().run(frozen=True, **PLAIN)
    trusted = toy.seen(Decision)[1]
    toy.student.drift_m = 0.0011
    toy.run(200, 5, **PLAIN)
    assert trusted.gap > 6
    assert toy.seen(Decision)[0].gap == 1


@pytest.mark.parametrize("outcome", ["unknown", "ok"])
def test_only_a_confirmed_outcome_earns_trust(toy, outcome):
    toy.teacher.rule = lambda request: replace(approve(request), last_outcome=outcome)
    toy.learn().teacher.rule = approve
    toy.run(frozen=True, **PLAIN)
    assert ("released" in toy.bases()[:4]) == (outcome == "ok")


def test_frozen_runs_leave_the_store_as_it_was(toy):
    before = Store(toy.learn().store).path.read_bytes()
    toy.run(episodes=3, frozen=True)
    assert Store(toy.store).path.read_bytes() == before


@pytest.mark.parametrize("other", [{"robot": "ur5e"}, {"student.chunk_steps": 5}, {"task": "lift"}])
def test_trust_does_not_carry_over_to_another_setup(toy, other):
    toy.learn().run(**other)
    assert "first_episode" in toy.reasons()[0]


def test_a_holding_review_is_of_a_fresh_proposal_and_that_one_runs(toy):
    toy.learn().run(**QUIET)
    approved = [command.chunk for command in toy.seen(Command) if command.basis == "approved"]
    assert [chunk.id for chunk in approved] == [request.proposal.id for request in toy.teacher.requests]
    for request in toy.teacher.requests:
        assert request.proposal.observation_id == request.observation.id
        assert request.last is None or not request.last.commanded.moving
    assert len(toy.seen(Proposal)) > len(toy.seen(Command))


@pytest.mark.parametrize(("review", "share"), [("interval:2.5", 0.4), ("random:0.3", 0.3), ("never", 0.0)])
def test_blind_modes_review_their_share(toy, review, share):
    toy.run(0, 30, review=review, frozen=True)
    reasons = [each for episode in toy.history for each in episode[:20]]
    assert sum(map(bool, reasons)) / len(reasons) == pytest.approx(share, abs=0.04)


def test_shadow_counts_missed_faults_and_changes_nothing(toy):
    toy.learn().student.drift_m = 0.0011
    plain, shadowed = (toy.run(review="interval:4", frozen=True, shadow=on).as_json() for on in (False, True))
    assert shadowed["missed_faults"] > shadowed["missed_fault_runs"] > 0
    for key in ("trajectory_sha256", "teacher_calls", "tokens", "robot_time_s"):
        assert shadowed[key] == plain[key]


def test_reviewing_always_records_what_the_gates_alone_would_have_skipped(toy):
    toy.learn().run(frozen=True, **PLAIN)
    alone = [each.route == "release" for each in toy.seen(Decision)]
    toy.run(frozen=True, review="always", **BY_TRUST)
    # The same but for the gripper's noise, which differs with the number of observations.
    assert sum(each.would_skip for each in toy.seen(Decision)) == pytest.approx(sum(alone), abs=2)
    toy.run(frozen=True, review="always", **BY_TRUST, **{"trust.tolerance": 1.0})
    assert any(not each.would_skip for each in toy.seen(Decision)[1:8])
