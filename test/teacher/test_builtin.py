"""The built-in teacher's limits, and its error when it is made inexact."""

from dataclasses import replace

import numpy as np
import pytest

from arm_harness.benchmark.exam_questions import stage_questions
from arm_harness.brief import Placement
from arm_harness.errors import BadInput
from arm_harness.run import run_episodes
from arm_harness.settings.load import load_settings
from arm_harness.teacher.builtin.inexact import with_error
from arm_harness.teacher.builtin.reviewer import BuiltinReviewer
from arm_harness.teacher.request import SHADOW_IDS
from teacher.sample_requests import request


@pytest.fixture(scope="module")
def asked():
    return {each.name: each.request for each in stage_questions(load_settings(), 4)}


def test_a_rig_that_its_rules_cannot_read_is_refused_at_the_start(tmp_path):
    rig = tmp_path / "rig.yaml"
    rig.write_text("extends: panda\ncameras: [{name: desk, calibrated: false}]")
    with pytest.raises(BadInput, match="teacher needs a calibrated camera"):
        next(run_episodes(load_settings(flags={"robot": str(rig), "store": str(tmp_path / "store")})))


def test_the_error_is_seeded_and_has_the_stated_deviation_along_x_and_y():
    def errors_m():
        sights = [with_error(lambda _: Placement(np.zeros(3), 0.0), request(id=n), 0.004) for n in range(400)]
        return np.array([see("cube").position_m for see in sights])

    assert np.array_equal(errors_m(), errors_m())
    assert errors_m().std(axis=0) == pytest.approx([0.004, 0.004, 0], rel=0.1)


def test_it_corrects_by_pointing(asked):
    verdict = BuiltinReviewer().answer(asked["grasps beside the target"])
    assert verdict.decision == "correct" and [pixel.camera for pixel in verdict.pointed] == ["wrist"]


def test_told_its_error_it_stops_refusing_good_chunks(asked):
    def refusals(**changes):
        requests = [replace(asked["grasps on target"], id=n, **changes) for n in range(12)]
        return len([each for each in requests if BuiltinReviewer(error_m=0.008).answer(each).refuses])

    assert refusals(error_m=0.008) == 0 < refusals(error_m=0.0)


def test_the_shadow_that_counts_missed_faults_is_exact(asked):
    wrong = asked["grasps beside the target"]
    shadow = replace(wrong, id=SHADOW_IDS + 1, error_m=0.008)
    assert BuiltinReviewer(error_rate=1, error_m=0.008).answer(shadow) == BuiltinReviewer().answer(wrong)
