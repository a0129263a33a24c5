import json

import pytest

from arm_harness.cli.main import main
from arm_harness.control.chunk import Receipt
from arm_harness.control.primitives import Finish, Grip, Hold, Look, MoveBy, MoveTo, Program, RotateDown
from arm_harness.errors import BadInput
from arm_harness.harness.events import Braked, Command
from arm_harness.programs.machine import FUNCTIONS
from arm_harness.run.sources import command_source
from arm_harness.teacher.language import LANGUAGE
from arm_harness.teacher.replies import Primitives, ProgramReply
from arm_harness.util.resources import shipped
from programs.driven_runs import Scripted, play, settings_in

GIVE_UP = ProgramReply("finish(False)")


def own_program(folder, source, listeners=(), **changes):
    (folder / "mine.py").write_text(source)
    return play(folder, listeners=listeners, program=str(folder / "mine.py"), **changes)


@pytest.mark.parametrize("task", ["lift", pytest.param("stack", marks=pytest.mark.slow)])
def test_each_way_to_drive_solves_18_of_20_and_programs_need_half_the_calls(tmp_path, task):
    tools, programs = (play(tmp_path, task=task, drive=way, episodes=20) for way in ("tools", "programs"))
    assert sum(each.success for each in tools) >= 18
    assert sum(each.success for each in programs) >= 18
    assert sum(each.teacher_calls for each in programs) <= sum(each.teacher_calls for each in tools) / 2
    assert all(each.as_json()["reviews"].keys() == {"drive"} for each in tools + programs)


def test_with_moves_and_programs_on_offer_the_teacher_uses_each(tmp_path):
    events = []
    [result] = play(tmp_path, listeners=[events.append], task="insert", drive="both")
    assert result.success
    assert {each.reply.kind for each in events if hasattr(each, "reply")} == {"primitives", "program"}


def test_each_move_is_followed_by_fresh_images_and_the_pose_reached(tmp_path):
    moves = [
        MoveTo(0.45, 0.1, 0.2),
        MoveBy(dz_m=-0.05),
        RotateDown(0.4),
        Grip(0.03),
        Hold(7),
        Look(),
        Finish(),
    ]
    teacher = Scripted(*(Primitives((move,)) for move in moves))
    [result] = play(tmp_path, teacher, drive="tools")
    seen = [request.observation for request in teacher.requests]
    assert len({each.id for each in seen}) == len(moves) == result.teacher_calls
    assert seen[2].arm.tool.position_m == pytest.approx([0.45, 0.1, 0.15], abs=0.002)
    assert seen[3].arm.tool.yaw_rad == pytest.approx(0.4, abs=0.01)
    assert seen[4].arm.width_m == pytest.approx(0.03, abs=0.003)
    assert seen[5].tick >= seen[4].tick + 7
    assert seen[6].tick == seen[5].tick
    assert (result.claimed, result.success) == (True, False)


def test_driving_by_tools_runs_one_move_a_call_and_no_program(tmp_path):
    teacher = Scripted(
        Primitives((Hold(3), Hold(50))), Primitives((Program("hold(50)"),)), Primitives((Finish(),))
    )
    [result] = play(tmp_path, teacher, drive="tools")
    assert result.steps == 3
    assert "after the first did not run" in teacher.requests[1].turns[-1]
    assert "only single moves" in teacher.requests[2].turns[-1]


def test_a_model_that_never_finishes_meets_the_call_limit_or_the_step_limit(tmp_path):
    [looking] = play(tmp_path, Scripted(*[Primitives((Look(),))] * 30), drive="tools")
    assert (looking.end_reason, looking.teacher_calls) == ("call_budget", 24)
    [moving] = play(tmp_path, Scripted(ProgramReply("while True: hold(50)")), drive="programs")
    assert (moving.end_reason, moving.teacher_calls) == ("step_budget", 1)


def test_an_error_returns_to_the_model_with_its_line_even_with_no_history(tmp_path):
    teacher = Scripted(
        ProgramReply("hold(2)\nprint('z', round(pose().z_m, 9) > 0)\nmove_to(9, 0, 0.2)\nhold(50)")
    )
    [result] = play(tmp_path, teacher, drive="programs", teacher__history=0)
    [turn] = teacher.requests[1].turns
    assert "line 3: move_to was refused" in turn
    assert "`move_to(9, 0, 0.2)`" in turn
    assert "z True" in turn
    assert result.success
    assert result.as_json()["program_errors"] == 1


def test_a_checkpoint_ends_a_model_s_program_but_not_a_person_s(tmp_path):
    source = "hold(2)\ncheckpoint('halfway')\nhold(3)"
    teacher = Scripted(ProgramReply(source), GIVE_UP)
    assert play(tmp_path, teacher, drive="programs")[0].steps == 2
    assert "checkpoint 'halfway'" in teacher.requests[1].turns[-1]
    assert own_program(tmp_path, source)[0].steps == 5


def test_delegated_chunks_are_the_student_s_and_counted_apart(tmp_path):
    [result] = play(tmp_path, Scripted(ProgramReply("delegate(3)\nhold(4)\nfinish()")), drive="programs")
    fields = result.as_json()
    assert (fields["teacher_calls"], fields["student_calls"]) == (1, 3)
    assert (fields["steps_by_source"]["student"], fields["steps_by_source"]["program"]) == (30, 4)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("while True: pass", "CPU time"),
        ("x = [0] * 10 ** 9", "line 2: it went over the limit of 32 MB"),
        ("open('notes.txt', 'w')", "line 2: open is not allowed"),
        ("import socket", "line 2: importing socket is not allowed"),
        ("import os; os.getenv('OPENAI_API_KEY')", "line 2: os.getenv is not allowed"),
        ("move_to(float('nan'), 0, 0.2)", "must be finite"),
        ("move_by(0.01, speed_m_s=float('inf'))", "at most 0.25, not inf"),
        ("move_to(2, 0, 0.2)", "tool x (m) is 2"),
        ("move_by(dz_m=-1)", "height above the table"),
        ("grip(5)", "gripper width"),
        ("move_to('0.4', 0, 0.2)", "x_m must be a number"),
        ("move_to(0.4, 0)", "missing a required argument: 'z_m'"),
        ("move_by(name=1)", "unexpected keyword"),
        ("move_by(0.01, speed_m_s=0.3)", "speed_m_s must be at most 0.25, not 0.3"),
        ("move_by(0.01, speed_m_s=0)", "speed_m_s must be at least 0.005"),
        ("hold(0)", "steps must be from 1 to 1200"),
        ("hold(True)", "steps must be a whole number"),
        ("finish('no')", "success must be True or False"),
        ("delegate(0)", "1 or more"),
    ],
)
def test_a_bad_program_ends_in_a_clear_error_with_the_arm_held(tmp_path, line, message):
    events = []
    [result] = own_program(tmp_path, f"hold(2)\n{line}\nhold(9)", [events.append], doors__cpu_s=0.2)
    assert (result.end_reason, result.steps) == ("program_error", 2)
    assert message in result.error
    assert "\n" not in result.error
    receipts = [each.receipt if isinstance(each, Braked) else each for each in events]
    assert not [each for each in receipts if isinstance(each, Receipt)][-1].commanded.moving


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read"),
        (b" \n", "is empty"),
        (b"hold(1)\nif", "line 2: SyntaxError"),
        (b"\0\1", "not a text"),
    ],
)
def test_a_bad_file_is_refused_before_anything_moves(tmp_path, content, message):
    if content:
        (tmp_path / "mine.py").write_bytes(content)
    with pytest.raises(BadInput, match=message):
        command_source(settings_in(tmp_path, program=str(tmp_path / "mine.py")))


@pytest.mark.parametrize("other", [{"drive": "tools"}, {"patch": "any.py"}])
def test_flags_that_a_program_would_ignore_are_refused(tmp_path, other):
    with pytest.raises(BadInput, match="cannot go with"):
        command_source(settings_in(tmp_path, program="any.py", **other))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_program_runs_however_it_was_saved_or_pasted(tmp_path, encoding):
    (tmp_path / "mine.py").write_bytes(
        "  # é\r\n  for i in (1, 2):\r\n  \xa0\xa0hold(i)\r\n".encode(encoding)
    )
    events = []
    play(tmp_path, listeners=[events.append], program=str(tmp_path / "mine.py"))
    assert [each.chunk.steps for each in events if isinstance(each, Command)] == [1, 2]


def test_the_shipped_programs_run_with_no_call(tmp_path):
    [square] = play(tmp_path, program=str(shipped("config", "programs", "square.py")))
    lifts = play(tmp_path, program=str(shipped("config", "programs", "lift_with_student.py")), episodes=5)
    assert (square.end_reason, square.teacher_calls) == ("finished", 0)
    assert any(each.success for each in lifts)
    assert not any(each.error or each.teacher_calls for each in lifts)


def test_the_prompt_names_every_function():
    assert [name for name in FUNCTIONS if f"{name}(" not in LANGUAGE] == []


def test_a_task_needs_no_student_unless_something_is_delegated(tmp_path, capsys):
    task = tmp_path / "bare.yaml"
    task.write_text("name: bare\ninstruction: Wave.\n")
    program = tmp_path / "program.py"
    command = ["sim", "--transport=local", "--episodes=1", f"--task={task}", f"--out={tmp_path}"]
    command += [f"--store={tmp_path}"]
    program.write_text("hold(1)")
    assert main([*command, f"--program={program}"]) == 0
    assert main([*command, "--drive=tools"]) == 0
    assert main([*command, "--drive=programs"]) == 0
    program.write_text("delegate(1)")
    assert main([*command, f"--program={program}"]) == 2
    assert "has no student" in capsys.readouterr().err


def test_driving_works_over_ros_and_the_nodes_outlive_a_bad_program(tmp_path, capfd):
    pytest.importorskip("rclpy")
    (tmp_path / "teacher.py").write_text(
        "from arm_harness.teacher.builtin.reviewer import BuiltinReviewer\n"
        "from arm_harness.teacher.replies import ProgramReply\n"
        "BAD = ['while True: pass', 'x = [0] * 10 ** 9', 'open(\"a\")', 'move_by(float(\"nan\"))']\n"
        "class Teacher:\n"
        "    def answer(self, request):\n"
        "        bad = BAD[request.id - 1 : request.id]\n"
        "        return ProgramReply(bad[0]) if bad else BuiltinReviewer().answer(request)\n"
        "teacher = Teacher()\n"
    )
    model = f"{tmp_path / 'teacher.py'}:teacher"
    flags = f"--task lift --drive programs --episodes 1 --seed 100 --json --store {tmp_path} --out {tmp_path}"
    sets = ["teacher.provider=python", f"teacher.model={model}", "doors.cpu_s=0.2"]
    assert main(["sim", *flags.split(), *(f"--set={each}" for each in sets)]) == 0
    over_ros = json.loads(capfd.readouterr().out)
    [local] = play(
        tmp_path, drive="programs", teacher__provider="python", teacher__model=model, doors__cpu_s=0.2
    )
    assert (over_ros["success"], over_ros["program_errors"]) == (True, 4)
    assert over_ros["trajectory_sha256"] == local.trajectory_sha256
