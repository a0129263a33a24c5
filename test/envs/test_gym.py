"""`sim --env gym:ID`, on the real Gymnasium in its own process."""

from pathlib import Path

import numpy as np
import pytest

from arm_harness.settings.load import load_settings
from arm_harness.teacher.replies import Verdict

PARTS = Path(__file__).with_name("own_parts.py")
CORRIDOR = ("--env", "gym:toy_worlds:Corridor-v0", "--episodes", "1")
ALONE = ("--review", "never")


def student(name):
    return {"student__backend": "python", "student__path": f"{PARTS}:{name}"}


def test_a_discrete_world_is_scored_by_its_reward_threshold(sim):
    world = ("--env", "gym:CartPole-v1", "--episodes", "1", *ALONE)
    quiet = student("Balancer") | {"envs__render": False, "evidence__enabled": False}
    status, (episode,), _ = sim(*world, **quiet)
    assert (status, episode["success"], episode["steps"]) == (0, True, 500)
    _, (episode,), _ = sim(*world, **quiet, envs__max_steps=50)
    assert (episode["success"], episode["steps"], episode["end_reason"]) == (False, 50, "step_budget")


@pytest.mark.parametrize("limit", ["envs__max_steps", "envs__arguments__max_episode_steps"])
def test_an_episode_that_is_cut_short_has_not_reached_a_negative_threshold(sim, limit):
    world = ("--env", "gym:MountainCar-v0", "--episodes", "1", *ALONE)
    quiet = {"envs__render": False, "evidence__enabled": False, limit: 100}
    _, (episode,), _ = sim(*world, **student("Idle"), **quiet)
    assert (episode["success"], episode["steps"]) == (False, 100)


def test_a_worlds_arguments_are_not_all_text():
    given = ["a=false", "b=-1e-3", "c=[4, 4x4]", "d.e=007"]
    flags = {"env": "gym:X", "review": "never", "student.backend": "python", "student.path": "a:b"}
    settings = load_settings(flags=flags, assignments=[f"envs.arguments.{each}" for each in given])
    assert settings.envs.arguments == {"a": False, "b": -0.001, "c": [4, "4x4"], "d": {"e": "007"}}


def test_a_number_that_is_none_of_a_discrete_worlds_actions_is_the_students_error(sim):
    status, (episode,), line = sim(
        "--env", "gym:CartPole-v1", "--episodes", "1", *ALONE, **student("Constant")
    )
    assert (status, episode["end_reason"]) == (1, "student_error") and "hold 5" in line


def test_a_world_that_says_nothing_of_success_is_unscored(sim):
    world = ("--env", "gym:Pendulum-v1", "--episodes", "1", *ALONE)
    status, (episode,), _ = sim(*world, **student("Constant"), envs__max_steps=4)
    assert (status, episode["success"], episode["steps"]) == (0, None, 4)


def test_actions_beyond_the_declared_bounds_run_as_they_are_and_a_scorer_sees_how_the_world_was_left(sim):
    status, (episode,), _ = sim(*CORRIDOR, *ALONE, **student("Constant"), success=f"{PARTS}:arrived")
    assert (status, episode["success"], episode["steps"], episode["end_reason"]) == (0, True, 1, "finished")


def test_your_own_teacher_sees_the_pictures_and_corrects_in_the_worlds_actions(sim):
    teacher = {"teacher__provider": "python", "teacher__model": f"{PARTS}:Forwards"}
    status, (episode,), _ = sim(*CORRIDOR, "--review", "always", **student("Backwards"), **teacher)
    assert (status, episode["success"], episode["steps_by_source"]["correction"]) == (0, True, 3)


@pytest.mark.parametrize(
    ("trouble", "words"),
    [("crash", "has ended"), ("hang", "did not answer within 2 s"), ("raise", "the wheel came off")],
)
def test_a_world_that_fails_ends_the_episode_with_its_cause(sim, trouble, words):
    broken = {"envs__arguments__trouble": trouble, "envs__timeout_s": 2}
    status, (episode,), line = sim(*CORRIDOR, *ALONE, **student("Constant"), **broken)
    assert (status, episode["end_reason"], episode["success"]) == (1, "arm_fault", None)
    assert words in line


def test_rows_of_the_wrong_width_are_the_students_error(sim):
    status, (episode,), line = sim(*CORRIDOR, *ALONE, **student("TooWide"))
    assert (status, episode["end_reason"]) == (1, "student_error")
    assert "2 columns" in line


@pytest.mark.parametrize(
    ("env", "settings", "words"),
    [
        ("gym:Nothing-v0", {}, "Nothing"),
        ("gym:toy_worlds:Endless-v0", {}, "envs.max_steps"),
        ("gym:CartPole-v1", {"envs__cameras": "[wrist]"}, "valid: render"),
        ("gym:CartPole-v1", {"envs__python": "/no/such/python"}, "envs.python: cannot run"),
        ("gym:CartPole-v1", {"envs__python": "false"}, "envs.python: false cannot run"),
    ],
)
def test_a_world_that_cannot_start_is_bad_input(sim, env, settings, words):
    status, episodes, line = sim("--env", env, *ALONE, **student("Constant"), **settings)
    assert (status, episodes) == (2, [])
    assert words in line


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--env libero:10", "is not metaworld:TASK or gym:ID"),
        ("--env metaworld:", "is not metaworld:TASK or gym:ID"),
        ("--env metaworld:reach --task stack", "--task does not apply"),
        ("--env metaworld:reach --robot panda", "--robot does not apply"),
        ("--env metaworld:reach --transport ros", "--transport ros does not apply"),
        ("--env metaworld:reach --disturb 0.5", "disturb does not apply"),
        ("--env metaworld:reach --drive tools", "drive does not apply"),
        ("--env metaworld:reach --realtime", "realtime does not apply"),
        ("--env metaworld:reach --set envs.arguments.g=1", "only for gym"),
        ("--env gym:CartPole-v1", "no built-in student"),
        (
            "--env gym:CartPole-v1 --set student.backend=python --set student.path=a.py:B",
            "no built-in teacher",
        ),
    ],
)
def test_what_does_not_apply_is_refused_before_anything_starts(sim, arguments, words):
    status, episodes, line = sim(*arguments.split())
    assert (status, episodes) == (2, [])
    assert words in line


class Witness:
    """Both the student and the teacher."""

    def __init__(self):
        self.proposed_for, self.asked = [], []

    def reset(self):
        pass

    def infer(self, observation):
        self.proposed_for.append(observation.instruction)
        return np.zeros((1, 1))

    def answer(self, request):
        self.asked.append(request)
        return Verdict("reach", False, "ok", True, "It is fine.", "approve")


WITNESS = Witness()


def test_cameras_of_one_name_axes_depth_and_instructions_are_read_as_a_client_s_would_be(sim):
    parts = {"student__backend": "python", "teacher__provider": "python"}
    parts |= dict.fromkeys(("student__path", "teacher__model"), f"{__name__}:WITNESS")
    assert sim("--env", "gym:toy_worlds:Rig-v0", "--episodes", "1", "--review", "always", **parts)[0] == 0
    seen = WITNESS.asked[0].observation
    assert {image.name: image.rgb.max() for image in seen.images} == {"base_rgb": 10, "hand_rgb": 204}
    assert seen.state.tolist() == [1, 1]
    assert [each.brief.instruction for each in WITNESS.asked] == WITNESS.proposed_for == ["lift", "place"]


def test_a_model_is_never_asked_about_a_world_without_pictures(sim):
    model = {
        "teacher__provider": "openai-compatible",
        "teacher__model": "any",
        "teacher__base_url": "http://127.0.0.1:9",
    }
    status, _, line = sim(*CORRIDOR, envs__render=False, **student("Backwards"), **model)
    assert status == 2 and "would be blind" in line
