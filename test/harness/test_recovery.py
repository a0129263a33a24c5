"""What follows a fault, and that no doubt moves the arm."""

from dataclasses import replace

import numpy as np
import pytest

from arm_harness.control.primitives import MoveBy
from arm_harness.errors import ArmFault, StudentError
from arm_harness.harness.events import Command, Recovery
from arm_harness.teacher.contract import Answer, Usage
from arm_harness.teacher.replies import Primitives
from arm_harness.views.progress import episode_line
from harness.toy import PLAIN, approve, correct, stage_of

SHORT = {"recovery.correct_steps": 10, "recovery.retry_steps": 60, "recovery.earlier_steps": 60}


def stuck_at_the_bottom(request):
    if stage_of(request) != "touch" and not request.fault:
        return approve(request)
    return replace(correct(request), checkpoint=request.checkpoints[0].id if request.checkpoints else None)


def test_every_chunk_is_reviewed_until_the_fault_is_cleared(toy):
    toy.learn().teacher.rule = lambda request: (
        correct(request) if request.id in (2, 3, 4) else approve(request)
    )
    result = toy.run(**PLAIN)
    assert result.as_json()["reviews"]["recovery"] == 3
    assert [each.rung for each in toy.seen(Recovery)] == ["correct", "cleared"]
    assert [request.fault for request in toy.teacher.requests[1:6]] == ["", "astray", "astray", "astray", ""]


def test_recovery_climbs_each_rung_by_moving_the_arm_and_then_holds(toy):
    toy.teacher.rule = stuck_at_the_bottom
    result = toy.run(**SHORT)
    assert [each.rung for each in toy.seen(Recovery)] == ["correct", "retry", "earlier", "exhausted"]
    assert (result.end_reason, toy.arm.stops) == ("recovery_exhausted", 1)
    offered = next(request.checkpoints for request in toy.teacher.requests if request.checkpoints)
    assert [each.stage for each in offered] == ["cross"]
    ends = [command.chunk.positions_m[-1] for command in toy.seen(Command) if command.basis == "corrected"]
    assert any(np.allclose(end, offered[0].arms[0].tool.position_m) for end in ends)


def test_arriving_at_a_checkpoint_does_not_clear_the_fault(toy):
    toy.teacher.rule = stuck_at_the_bottom
    toy.run(**SHORT)
    retry = toy.events.index(Recovery("retry", "astray"))
    assert next(event for event in toy.events[retry:] if hasattr(event, "accepts")).fault == "astray"


def test_with_no_checkpoint_a_spent_budget_ends_the_episode(toy):
    toy.teacher.rule = correct
    assert toy.run(**SHORT).end_reason == "recovery_exhausted"
    assert [each.rung for each in toy.seen(Recovery)] == ["correct", "exhausted"]


def test_the_teacher_is_told_when_its_correction_was_cut(toy):
    far = MoveBy(dy_m=0.5, speed_m_s=0.05)
    toy.teacher.rule = lambda request: correct(request, far) if request.id <= 2 else approve(request)
    assert toy.run().as_json()["steps_by_source"]["correction"] == 60
    (told,) = toy.teacher.requests[2].turns
    assert told.startswith("Only the first 60 of your correction's")
    assert toy.seen(Command)[0].cut_steps > 100
    assert not toy.teacher.requests[3].turns


def test_a_prefix_runs_only_its_steps(toy):
    toy.teacher.rule = lambda request: replace(approve(request), decision="approve_prefix", prefix_steps=3)
    toy.run(**{"teacher.max_calls": 2})
    assert [command.chunk.steps for command in toy.seen(Command)] == [3, 3]


@pytest.mark.parametrize(
    "rule",
    [
        lambda request: Answer(request.id, None, Usage(5), "no answer"),
        lambda request: Answer(request.id + 1, approve(request), Usage(5)),
        lambda request: Answer(request.id, Primitives((MoveBy(),)), Usage(5)),
    ],
    ids=["error", "another request's approval", "wrong kind"],
)
def test_anything_but_this_requests_verdict_moves_nothing(toy, rule):
    toy.teacher.rule = rule
    result = toy.run()
    assert (result.end_reason, result.steps, result.tokens, toy.arm.stops) == ("teacher_error", 0, 5, 1)


@pytest.mark.parametrize(
    ("part", "verb", "fault"),
    [("student", "infer", StudentError), ("arm", "execute", ArmFault), ("arm", "outcome", ArmFault)],
)
def test_a_failing_part_stops_the_arm_and_is_named(toy, part, verb, fault):
    def fail(*_):
        raise fault("gone")

    setattr(getattr(toy, part), verb, fail)
    result = toy.run()
    assert (result.end_reason, result.error, toy.arm.stops) == (fault.end_reason, "gone", 1)


def test_a_refused_chunk_forces_a_review_or_costs_its_steps(toy):
    toy.learn().arm.refuse = lambda chunk: chunk.id == 3
    toy.run(review="interval:50")
    assert toy.reasons()[3] == ("refused",)
    toy.arm.refuse = lambda chunk: True
    result = toy.run(review="never")
    assert (result.end_reason, result.steps) == ("chunks_refused", 0)
    assert "refused 10 of the student's 10 chunks: tool x (m) is 9, bound 1" in result.error
    assert "10 refused by the limit gate: tool x (m) is 9, bound 1" in episode_line(result, 1, 1)


def test_the_teachers_claim_and_the_measured_outcome_are_kept_apart(toy):
    toy.teacher.rule = lambda request: replace(approve(request), decision="finish")
    result = toy.run()
    assert (result.claimed, result.success, result.end_reason) == (True, False, "finished")
