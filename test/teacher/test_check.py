"""`arm-harness teacher check`."""

import json
from dataclasses import replace

import numpy as np
import pytest

from arm_harness.benchmark.exam import Sitting
from arm_harness.benchmark.exam_questions import stage_questions
from arm_harness.cli.main import main
from arm_harness.control.primitives import MoveBy
from arm_harness.run.teachers import make_teacher
from arm_harness.settings.load import load_settings
from arm_harness.teacher.contract import Answer, Usage
from arm_harness.teacher.exam import Question, Score, mark
from teacher.provider_server import ProviderServer, Raw, Says, reply_text
from teacher.sample_requests import APPROVAL, TOOL, request

APPROVES = Says(reply_text(APPROVAL), counts=(1000, 0, 0, 100))


def check(capsys, flags, *more):
    status = main(
        ["teacher", "check", "--json", *more, *(f"--set={key}={value}" for key, value in flags.items())]
    )
    out, err = capsys.readouterr()
    return status, json.loads(out or "{}"), err


def test_the_built_in_teacher_passes_and_an_inexact_one_is_found_out(capsys):
    _, exact, _ = check(capsys, {})
    assert (exact["wrong_proposals"], exact["false_approvals"], exact["false_refusals"]) == (8, 0, 0)
    assert exact["positions"] == 4 and exact["position_error_m"] < 0.002
    _, inexact, _ = check(capsys, {"teacher.error_m": 0.008})
    assert inexact["false_approvals"] > 0


def test_a_model_that_approves_everything_is_priced_first_and_then_warned_of(capsys, tmp_path):
    with ProviderServer(APPROVES) as server:
        flags = server.settings("anthropic", model="claude-sonnet-5")
        status, score, err = check(capsys, flags, "--questions=4", f"--save={tmp_path}")
    assert (
        status == 0
        and err.startswith("4 calls to claude-sonnet-5")
        and "costs about $" in err.splitlines()[0]
    )
    assert (score["false_approvals"], score["tokens"], score["cost_usd"]) == (2, 4400, pytest.approx(0.012))
    assert "Do not rely on it" in str(score["advice"])
    assert len(list((tmp_path / "001").glob("*.png"))) == len(server.heard[0].pictures)


def test_the_exam_stops_at_the_cap_on_cost(capsys):
    with ProviderServer(APPROVES) as server:
        flags = server.settings("anthropic", model="claude-sonnet-5", max_cost_usd=0.005)
        assert check(capsys, flags, "--questions=4")[1]["questions"] == len(server.heard) == 2


def test_invalid_replies_are_counted_and_a_missing_teacher_is_a_fault(capsys):
    with ProviderServer(Says("Fine.")) as server:
        _, score, _ = check(capsys, server.settings("openai"), "--questions=2")
    assert (score["invalid_replies"], score["false_approvals"], score["cost_usd"]) == (2, 0, None)
    with ProviderServer(Raw(404)) as server:
        status, _, err = check(capsys, server.settings("openai"), "--questions=2")
    assert status == 1 and "HTTP 404" in err and len(server.heard) == 1


@pytest.mark.parametrize("room", [4, 100])
def test_a_server_that_drops_pictures_is_noticed(room):
    def counting(heard):
        return replace(APPROVES, counts=(900 + 768 * min(len(heard.pictures), room), 0, 0, 50))

    with ProviderServer(counting) as server:
        settings = load_settings(flags=server.settings("openai-compatible"))
        questions = [Question("any", request(), is_right=True)]
        assert Sitting(make_teacher(settings), settings.teacher).drops_pictures(questions) == (room == 4)


@pytest.mark.parametrize(
    ("changes", "is_right", "grade"),
    [
        ({"decision": "approve_prefix", "prefix_steps": 10}, False, "false approval"),
        ({"decision": "approve_prefix", "prefix_steps": 3}, False, "right"),
        ({"decision": "finish"}, True, "false approval"),
        ({"decision": "resample"}, True, "false refusal"),
        ({"decision": "unsure"}, False, "undecided"),
    ],
)
def test_a_verdict_is_graded_by_what_it_would_let_run(changes, is_right, grade):
    answer = Answer(7, replace(APPROVAL, **changes), Usage())
    assert mark(Question("any", request(), is_right), answer, 1.0).grade == grade


def test_position_error_is_sideways_and_only_of_corrections_that_name_a_position():
    question = Question(
        "any", request(), is_right=False, target_m=TOOL.position_m + np.array([0.02, 0, -0.1])
    )
    moves = (MoveBy(dx_m=0.017, dy_m=0.004), MoveBy(dz_m=0.05))
    answers = [
        Answer(7, replace(APPROVAL, decision="correct", correction=(move,)), Usage()) for move in moves
    ]
    score = Score.of([mark(question, answer, 1.0) for answer in answers])
    assert (score.positions, score.position_error_m) == (1, pytest.approx(0.005))


@pytest.mark.slow
@pytest.mark.parametrize("task", ["lift", "insert", "sort", "weave", "handover"])
def test_the_built_in_teacher_agrees_with_the_staged_answers_on_other_tasks(task):
    settings = load_settings(flags={"task": task})
    teacher = make_teacher(settings)
    for question in stage_questions(settings, 12 if task == "handover" else 8):
        assert mark(question, teacher.submit(question.request).poll(0), 0.0).grade == "right", question.name
