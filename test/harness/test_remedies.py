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


def test_a_teacher_that_repeats_itself_is_asked_twice_once_and_its_corrections_run_at_once(toy):
    toy.teacher.rule = until(nudged)
    for seed, second_looks in ((100, 1), (101, 0)):
        assert toy.run(seed, review="always").as_json()["reviews"].get("second_look", 0) == second_looks
        assert remedies(toy) == ["correct"]


@pytest.mark.parametrize("error_m", [0.002, 0.008])
def test_an_unstated_error_is_measured_before_a_correction_runs_and_is_remembered(toy, error_m):
    rng = np.random.default_rng(0)

    def shaky(request):
        dx_m, dy_m = rng.normal([0.03, 0], error_m).tolist()
        return approve(request) if backed_off(request) else correct(request, MoveBy(dx_m=dx_m, dy_m=dy_m))

    toy.teacher.rule = shaky
    assert toy.run(review="always").as_json()["reviews"]["second_look"] == 4
    assert remedies(toy) == ["resample", "back_off"]
    assert "second_look" not in toy.run(101, review="always").as_json()["reviews"]
    assert all(0.7 * error_m < request.error_m < 2.5 * error_m for request in toy.teacher.requests)


def test_a_frozen_run_measures_its_teacher_once(toy):
    toy.teacher.rule = until(nudged)
    assert "second_look" not in toy.run(episodes=2, review="always", frozen=True).as_json()["reviews"]


def test_a_correction_that_the_teacher_will_not_repeat_is_held_back(toy):
    toy.teacher.rule = lambda request: correct(request, NUDGE) if request.id == 1 else approve(request)
    toy.run(review="always")
    assert remedies(toy) == ["resample"] and toy.teacher.requests[-1].error_m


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
    assert any(request.error_m for request in toy.teacher.requests)


def test_a_new_instruction_is_tried_before_the_numbers(toy):
    toy.teacher.rule = until(
        lambda _: any(each.instruction for each in toy.seen(Observation)), instruction="Left."
    )
    toy.run(**INEXACT)
    assert remedies(toy) == ["resample", "back_off", "resample"]
    assert "Left." in [each.instruction for each in toy.seen(Observation)]


def test_a_grip_alone_is_never_held_back(toy):
    toy.teacher.rule = lambda request: correct(request, Grip(0.05)) if request.id == 1 else approve(request)
    toy.run(**INEXACT)
    assert remedies(toy) == ["correct"]


def test_a_correction_of_25_cm_still_ends_with_its_grip(toy):
    whole = (MoveBy(dy_m=0.25), Grip(0.0))
    toy.teacher.rule = lambda request: replace(correct(request), correction=whole)
    toy.run(**{"teacher.max_calls": 1})
    assert toy.arm.at.arm.tool.position_m[1] == pytest.approx(START[1] + 0.25) and toy.arm.at.arm.width_m == 0
