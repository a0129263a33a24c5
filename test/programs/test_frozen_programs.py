import json
from pathlib import Path

import pytest

from arm_harness.errors import BadInput
from arm_harness.programs.frozen import FILE_NAME, load_frozen
from arm_harness.replay.programs import replay_programs
from arm_harness.teacher.builtin.reviewer import BuiltinReviewer
from arm_harness.teacher.replies import ProgramReply
from arm_harness.util.resources import shipped
from programs.driven_runs import Scripted, play


class Delegating:
    def answer(self, request):
        return BuiltinReviewer().answer(request) if request.last else ProgramReply("delegate(2)")


def rerun(path, folder, *assignments, **flags):
    quiet = ["evidence.enabled=false", f"store={folder / 'other store'}"]
    return replay_programs(Path(path), flags, assignments=[*quiet, *assignments])


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    [result] = play(tmp_path_factory.mktemp("frozen"), Delegating(), drive="programs", evidence__enabled=True)
    return Path(result.dir, FILE_NAME)


@pytest.mark.parametrize("count", [3, pytest.param(20, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("drive", "delegates"), [("tools", False), ("programs", False), ("programs", True)])
def test_frozen_programs_replay_bit_for_bit_with_no_call(tmp_path, drive, delegates, count):
    teacher = Delegating() if delegates else None
    for result in play(tmp_path, teacher, drive=drive, episodes=count, evidence__enabled=True):
        again = rerun(result.dir, tmp_path)
        assert again.is_replay
        assert again.identical
        assert again.result.trajectory_sha256 == result.trajectory_sha256
        assert (again.result.success, again.result.teacher_calls) == (True, 0)
        assert ("student_calls" in again.result.as_json()) == delegates


def test_another_seed_scene_or_student_is_a_new_evaluation(frozen, tmp_path):
    task = tmp_path / "lift.yaml"
    student = f"\nstudent: {shipped('config', 'tasks', 'lift.onnx')}\n"
    task.write_text(shipped("config", "tasks", "lift.yaml").read_text() + student)
    assert rerun(frozen, tmp_path, task=str(task)).identical
    task.write_text(task.read_text().replace("mass_kg: 0.04", "mass_kg: 0.05"))
    assert rerun(frozen, tmp_path, task=str(task)).differences == ("scene",)
    assert rerun(frozen, tmp_path, "student.name=other").differences == ("student",)
    elsewhere = rerun(frozen, tmp_path, seed=101)
    assert elsewhere.line.startswith("new evaluation, not a replay (different seed): failed")


def test_a_stored_program_with_a_speed_beyond_the_limit_still_runs(frozen, tmp_path):
    stored = json.loads(frozen.read_text()) | {"programs": ["move_by(dz_m=0.02, speed_m_s=9)"]}
    (tmp_path / FILE_NAME).write_text(json.dumps(stored))
    result = rerun(tmp_path / FILE_NAME, tmp_path).result
    assert result.steps and not result.error


def test_an_edited_program_is_not_identical(frozen, tmp_path):
    (tmp_path / FILE_NAME).write_text(frozen.read_text().replace("delegate(2)", "delegate(1)"))
    again = rerun(tmp_path, tmp_path)
    assert again.is_replay
    assert "DIFFER" in again.line


@pytest.mark.parametrize(("first", "success"), [("1 / 0", True), ("finish()", False)])
def test_only_a_clean_success_is_frozen(tmp_path, first, success):
    [result] = play(tmp_path, Scripted(ProgramReply(first)), drive="programs", evidence__enabled=True)
    assert result.success == success
    with pytest.raises(BadInput, match="only a clean success"):
        load_frozen(Path(result.dir))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-30], "not valid JSON"),
        (lambda text: "[" * 100_000, "nested too deeply"),
        (lambda text: "[]", "one JSON object"),
        (lambda text: json.dumps(json.loads(text) | {"version": 2}), "newer than this release"),
        (lambda text: json.dumps(json.loads(text) | {"programs": [1]}), "programs.0"),
    ],
)
def test_a_damaged_file_gets_one_line(frozen, tmp_path, spoil, message):
    (tmp_path / FILE_NAME).write_text(spoil(frozen.read_text()))
    with pytest.raises(BadInput, match=message):
        load_frozen(tmp_path)
