"""A person as the teacher."""

import json
import os
import pty
import select
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

from arm_harness.control.primitives import Finish, Grip, MoveBy
from arm_harness.errors import BadInput
from arm_harness.teacher.commands import help_lines, read_command
from arm_harness.teacher.human import Inbox
from one_arm import with_path
from teacher.sample_requests import APPROVAL, DECISIONS, opaque_request, picture, proposal, request

ASKED = request(decisions=DECISIONS)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (" OK ", {"decision": "approve", "last_outcome": "ok", "stage": "reach", "contact": False}),
        ("cut 4; failed", {"decision": "approve_prefix", "prefix_steps": 4, "last_outcome": "error"}),
        ("say Pick up the Red one", {"decision": "reword", "instruction": "Pick up the Red one"}),
        ("stage near cup; again", {"decision": "resample", "stage": "near cup"}),
        ("unsure", {"decision": "unsure", "last_outcome": "unknown"}),
        ("done", {"decision": "finish", "fits_goal": True}),
        ("quit", {"decision": "finish", "fits_goal": False}),
        ("move 0 -20 5; close", {"correction": (MoveBy(dy_m=-0.02, dz_m=0.005), Grip(0.0))}),
    ],
)
def test_a_line_becomes_a_verdict(line, expected):
    verdict = read_command(ASKED, line)
    assert {name: getattr(verdict, name) for name in expected} == expected


@pytest.mark.parametrize(
    "line",
    ["", "yes", "ok; quit", "ok; close", "ok not", "failed", "cut 11", "cut 2.5", "move 1 2", "move nan 0 0",
     "point front", "point top 1 1", "point front 900 1", "say"],
)  # fmt: skip
def test_a_doubtful_line_is_refused(line):
    with pytest.raises(BadInput):
        read_command(ASKED, line)


def test_a_chunk_that_closes_the_gripper_is_a_stage_of_contact():
    verdict = read_command(request(proposal=with_path(proposal(), widths_m=np.zeros(10))), "ok")
    assert (verdict.stage, verdict.contact) == ("grasp", True)


def test_pointing_at_an_object_moves_level_to_above_it():
    u, v = picture().project(np.array([[0.55, -0.1, 0.02]]))[0][0]
    (move,) = read_command(ASKED, f"point front {u} {v}").correction
    assert (move.x_m, move.y_m, move.z_m) == pytest.approx((0.55, -0.1, 0.2))


def test_only_what_the_world_allows_is_offered():
    offered = [line.split()[0] for line in help_lines(opaque_request())]
    assert offered == ["ok", "cut", "again", "say", "wait", "unsure", "done", "quit", "failed", "stage"]
    assert read_command(opaque_request(), "ok").decision == "approve"


def test_the_same_words_drive_the_arm():
    assert read_command(request(proposal=None, accepts=("primitives",)), "quit").primitives == (
        Finish(False),
    )
    assert read_command(request(proposal=None, accepts=("program",)), "close").source == "grip(width_m=0.0)"


def test_questions_are_answered_in_turn_and_an_invalid_answer_leaves_one_open():
    inbox = Inbox(timeout_s=60)
    first, second = inbox.submit(request(id=1)), inbox.submit(request(id=2))
    for request_id, reply in ((2, APPROVAL), (1, replace(APPROVAL, fits_goal=False))):
        with pytest.raises(BadInput):
            inbox.answer(request_id, reply)
    assert inbox.pending().id == 1 and first.poll(0) is None
    inbox.answer(1, APPROVAL)
    assert first.poll(0).reply == APPROVAL and inbox.pending().id == 2
    second.cancel()
    assert inbox.pending() is None


def test_an_answer_after_the_deadline_counts_for_nothing():
    inbox = Inbox(timeout_s=0.01)
    call = inbox.submit(request())
    assert "did not answer" in call.poll(60).error
    with pytest.raises(BadInput, match="no longer open"):
        inbox.answer(7, APPROVAL)
    assert call.poll(0).reply is None


def sim(*more):
    command = [sys.executable, "-m", "arm_harness", "sim", "--task=lift", "--episodes=1", "--json"]
    return [*command, "--set=teacher.provider=human", *more]


def test_silence_holds_the_arm(tmp_path):
    command = sim("--transport=local", "--set=teacher.timeout_s=0.3")
    done = subprocess.run(
        command,
        cwd=tmp_path,
        input=b"\n\n",
        capture_output=True,
        timeout=120,
        check=False,
        start_new_session=True,
    )
    result = json.loads(done.stdout)
    assert (done.returncode, result["end_reason"], result["steps"]) == (1, "teacher_error", 0)


@pytest.mark.parametrize("transport", ["local", "ros"])
def test_a_person_reviews_in_a_terminal_where_earlier_keys_answer_nothing(tmp_path, transport):
    if transport == "ros":
        pytest.importorskip("rclpy")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"ok\n" * 3)
    command = sim(f"--transport={transport}", "--review=always")
    with subprocess.Popen(
        command, cwd=tmp_path, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE
    ) as run:
        try:
            for line in (b"okk", b"cut 3", b"move 0 0 10", b"quit"):
                screen = b""
                while not screen.endswith(b"> "):
                    assert select.select([keyboard], [], [], 120)[0], screen
                    screen += os.read(keyboard, 4096)
                os.write(keyboard, line + b"\n")
            result = json.loads(run.communicate(timeout=120)[0])
        finally:
            run.kill()
            os.close(keyboard)
            os.close(terminal)
    assert (result["end_reason"], result["claimed"], result["teacher_calls"]) == ("finished", False, 3)
    assert result["steps_by_source"]["student"] == 3 and result["steps_by_source"]["correction"] > 0
    assert cv2.imread(str(tmp_path / "runs/episodes/review.png")).std() > 10
