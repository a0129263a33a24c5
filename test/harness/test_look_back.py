"""After a failure the teacher looks back at skipped chunks, and the run says what it may have lost."""

import pytest

from arm_harness.errors import Stopped
from arm_harness.harness.plant import Outcome
from arm_harness.run.ending import Interrupted
from arm_harness.teacher.contract import Answer, Usage
from arm_harness.teacher.request import GRADING
from arm_harness.views.progress import summary_line
from harness.toy import Done, Toy, approve, correct


def failing(tmp_path, look_back):
    toy = Toy(tmp_path).learn()
    toy.arm.outcome = lambda: Outcome(False)
    toy.teacher.rule = lambda request: (look_back if "is past" in str(request.hints) else approve)(request)
    return toy


def test_it_stops_at_the_first_fault_counts_its_calls_and_moves_nothing(tmp_path):
    toy = failing(tmp_path, correct)
    result = toy.run()
    shown = result.as_json()
    assert (shown["reviews"]["look_back"], result.teacher_calls) == (1, len(toy.teacher.requests))
    assert "corrected" not in toy.bases()
    assert shown["blame_thousandths"] > 700
    assert "too few episodes to tell" in summary_line([result], 50)
    assert "that is over the margin of 2" in summary_line([result] * 10, 2)


def test_chunks_that_it_clears_take_less_blame(tmp_path):
    shown = failing(tmp_path, approve).run().as_json()
    assert shown["reviews"]["look_back"] == 4
    assert shown["blame_thousandths"] < 700


def test_a_failed_look_back_or_a_frozen_run_leaves_the_ending_as_it_was(tmp_path):
    toy = failing(tmp_path, lambda request: Answer(request.id, None, Usage(), "busy"))
    assert "look_back" not in toy.run(frozen=True).as_json()["reviews"]
    result = toy.run()
    assert (result.end_reason, result.error, result.as_json()["reviews"]["look_back"]) == ("finished", "", 1)


def test_only_many_clean_episodes_show_that_the_margin_holds(tmp_path):
    result = Toy(tmp_path).run()
    assert "0.0 points (95% interval 0.0 to 27.8); too few episodes" in summary_line([result] * 10, 2)
    assert "); that is within the margin of 2" in summary_line([result] * 200, 2)


@pytest.mark.parametrize("stop", [Stopped("stop"), KeyboardInterrupt()])
@pytest.mark.parametrize(("success", "note"), [(False, "is past"), (None, GRADING)], ids=["look", "grade"])
def test_a_stop_in_a_call_after_the_episode_keeps_its_score_and_pays_for_the_call(
    tmp_path, stop, success, note
):
    class Stopping(Done):
        def poll(self, wait_s):
            if wait_s:
                raise stop
            return self.answer

    toy = Toy(tmp_path).learn()
    submit, toy.arm.outcome = toy.teacher.submit, lambda: Outcome(success)
    toy.teacher.submit = lambda asked: (Stopping if note in str(asked.hints) else Done)(submit(asked).answer)
    try:
        result = toy.run(grade=True)
    except Interrupted as interrupted:
        (result,) = interrupted.results
    assert (result.success, result.end_reason, result.is_breakdown) == (success, "finished", True)
    assert result.tokens == 110 * result.teacher_calls == 110 * len(toy.teacher.requests)


def test_an_episode_that_the_teachers_failure_ended_is_no_loss_to_skipped_reviews(tmp_path):
    toy = failing(tmp_path, approve)
    toy.teacher.rule = lambda request: (
        Answer(request.id, None, Usage(), "busy") if request.proposal.done else approve(request)
    )
    result = toy.run()
    assert (result.end_reason, result.success, "released" in toy.bases()) == ("teacher_error", False, True)
    assert "estimated loss" not in summary_line([result], 2)
