"""Which remedy answers a correction."""

from dataclasses import replace

import numpy as np
import pytest

from arm_harness.control.primitives import Grip, MoveBy
from arm_harness.harness.events import Command
from arm_harness.observation import Observation
from harness.toy import START, approve, correct

INEXACT = {"teacher.error_m": 0.004, "review": "always"}
NUDGE = MoveBy(dx_m=0.01)


def remedies(toy):
    """What the teacher was told had run."""
    words = {"proposed again": "resample", "backed off": "back_off", "ran whole": "correct"}
    told = [line for request in toy.teacher.requests for line in request.turns]
    return [name for line in told for word, name in words.items() if word in line]


def until(mended, **changes):
    def rule(request):
        return approve(request) if mended(request) else replace(correct(request, NUDGE), **changes)

    return rule


def nudged(request):
    return request.observation.arm.tool.position_m[0] > START[0] + 0.005


def backed_off(request):
    return request.observation.arm.tool.position_m[2] > START[2] + 0.02 or request.observation.tick > 30


def test_an_exact_teachers_correction_runs_at_once(toy):
    toy.teacher.rule = until(nudged)
    toy.run(review="always")
    assert remedies(toy) == ["correct"]


def test_an_inexact_teachers_numbers_come_last_until_they_prove_to_be_what_works(toy):
    toy.teacher.rule = until(nudged)
    assert toy.run(**INEXACT).as_json()["gentler_remedies"] == 2
    assert remedies(toy) == ["resample", "back_off", "correct"]
    toy.run(seed=101, **INEXACT)
    assert remedies(toy) == ["correct"]


def test_a_gentle_remedy_that_works_is_kept_and_the_numbers_never_run(toy):
    toy.teacher.rule = until(backed_off)
    toy.run(episodes=2, **INEXACT)
    assert remedies(toy) == ["back_off"]
    assert all(np.allclose(each.chunk.positions_m[:, 0], START[0]) for each in toy.seen(Command))


def test_a_teacher_taken_to_be_exact_loses_its_place_when_its_corrections_keep_failing(toy):
    toy.teacher.rule = until(backed_off)
    toy.run(review="always")
    assert remedies(toy)[:2] == ["correct", "correct"]
    toy.run(seed=101, episodes=2, review="always")
    assert remedies(toy) == ["back_off"]


def test_a_new_instruction_is_tried_before_the_numbers(toy):
    toy.teacher.rule = until(
        lambda _: any(each.instruction for each in toy.seen(Observation)), instruction="Left."
    )
    toy.run(**INEXACT)
    assert remedies(toy) == ["resample", "back_off", "resample"]
    assert "Left." in [each.instruction for each in toy.seen(Observation)]


@pytest.mark.parametrize(("motion", "more"), [(Grip(0.05), {}), (NUDGE, {"teacher.provider": "human"})])
def test_a_grip_alone_and_a_persons_move_are_never_held_back(toy, motion, more):
    toy.teacher.rule = lambda request: correct(request, motion) if request.id == 1 else approve(request)
    toy.run(**INEXACT | more)
    assert remedies(toy) == ["correct"]


def test_a_correction_of_25_cm_still_ends_with_its_grip(toy):
    whole = (MoveBy(dy_m=0.25), Grip(0.0))
    toy.teacher.rule = lambda request: replace(correct(request), correction=whole)
    toy.run(**{"teacher.max_calls": 1})
    assert toy.arm.at.tool.position_m[1] == pytest.approx(START[1] + 0.25) and toy.arm.at.width_m == 0
