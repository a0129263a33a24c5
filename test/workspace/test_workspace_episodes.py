from contextlib import closing

import numpy as np
import pytest

from arm_harness.control.primitives import Finish, Hold
from arm_harness.errors import BadInput
from arm_harness.harness.workspace.library import FILE_NAME
from arm_harness.harness.workspace.state import MAX_FACTS, MAX_IN_A_ROW, MAX_SUBGOALS
from arm_harness.robot.profile import load_robot
from arm_harness.settings.task import load_task
from arm_harness.teacher.builtin.reviewer import BuiltinReviewer
from arm_harness.teacher.replies import Primitives, WorkspaceOp
from arm_harness.teacher.request import Request
from arm_harness.util.resources import shipped
from arm_harness.worlds.sim.simulation import Simulation
from programs.driven_runs import Scripted, play

WAIT, DONE = Primitives((Hold(20),)), Primitives((Finish(),))
WAYS = [{"drive": "tools"}, {"drive": "programs"}, {"review": "always"}]


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_the_hidden_task_is_solved_with_belief_and_not_without(tmp_path, way):
    common = {"task": "hidden", "episodes": 2, "teacher__max_calls": 40, **way}
    assert all(each.success for each in play(tmp_path, **common))
    assert not any(each.success for each in play(tmp_path, workspace__belief=False, **common))


def test_once_covered_the_pad_changes_no_pixel_of_any_camera():
    with closing(Simulation(load_task("hidden"), load_robot("panda"))) as simulation:
        pad = simulation.data.mocap_pos[simulation.model.body("pad").mocapid[0]]

        def pictures_of_each_corner():
            pictures = set()
            simulation.data.mocap_quat[simulation.model.body("pad").mocapid[0]] = (0.924, 0, 0, 0.383)
            for pad[:2] in [(0.51, -0.175), (0.51, 0.175), (0.61, -0.175), (0.61, 0.175)]:
                pictures.add(np.array(simulation.render()).tobytes())
            return len(pictures)

        assert pictures_of_each_corner() == 4
        simulation.run_until(simulation.now() + 20)
        assert pictures_of_each_corner() == 1
        simulation.reset(1)
        assert pictures_of_each_corner() == 4


def test_only_a_pad_can_be_covered():
    task = load_task("stack")
    objects = (task.objects[0].model_copy(update={"hidden_after_s": 1.0}), *task.objects[1:])
    with pytest.raises(BadInput, match="is for a pad"):
        Simulation(task.model_copy(update={"objects": objects}), load_robot("panda"))


def test_the_built_in_teacher_keeps_no_memory_of_its_own(tmp_path):
    events = []
    play(tmp_path, listeners=[events.append], task="hidden", drive="tools")
    requests = [each for each in events if isinstance(each, Request)]
    replies = [each.reply for each in events if hasattr(each, "reply")]
    assert [BuiltinReviewer().answer(request) for request in requests[::-1]] == replies[::-1]


def test_an_ordinary_task_spends_no_call_and_writes_nothing(tmp_path):
    [result] = play(tmp_path, review="always")
    assert not result.as_json()["reviews"].keys() & {"track", "commit", "recall", "note"}
    assert not (tmp_path / "store" / FILE_NAME).exists()


@pytest.mark.parametrize(
    ("part", "left"),
    [("belief", ("commit", "note")), ("progress", ("track", "note")), ("experience", ("track", "commit"))],
)
def test_a_part_that_is_off_is_not_offered(tmp_path, part, left):
    teacher = Scripted(DONE)
    play(tmp_path, teacher, drive="tools", **{f"workspace__{part}": False})
    assert teacher.requests[0].workspace_ops == left


def test_facts_age_and_operations_draw_on_the_budget_of_motion(tmp_path):
    track = WorkspaceOp("track", "cup", "seen", (0.4, 0.0, 0.04))
    teacher = Scripted(track, WAIT, WorkspaceOp("commit", "lift", "begun"), WAIT)
    [result] = play(tmp_path, teacher, drive="tools", doors__max_calls=4)
    assert (result.end_reason, result.as_json()["reviews"]) == (
        "call_budget",
        {"drive": 2, "track": 1, "commit": 1},
    )
    fact, subgoal = teacher.requests[3].workspace
    assert (fact.position_m, subgoal.text) == (track.position_m, "begun")
    assert fact.age_s == pytest.approx(teacher.requests[3].observation.tick * 0.05)
    assert fact.age_s >= 1
    assert result.robot_time_s > 4 * 7


def test_the_workspace_is_bounded_and_drops_the_stalest_fact_and_a_finished_subgoal(tmp_path):
    replies = []
    for index in range(20):
        status = "done" if index == 19 else "open"
        ops = (
            WorkspaceOp("track", f"thing {index}", "x" * 900),
            WorkspaceOp("commit", f"step {index}", status),
        )
        replies += [*ops, Primitives((Hold(1),))]
    teacher = Scripted(*replies, DONE)
    play(tmp_path, teacher, drive="tools", doors__max_calls=70)
    entries = teacher.requests[-1].workspace
    assert [each.key for each in entries[:MAX_FACTS]] == [f"thing {index}" for index in range(4, 20)]
    assert [each.text for each in entries[MAX_FACTS:]] == ["open"] * MAX_SUBGOALS
    assert max(len(each.text) for each in entries) == 200


def test_a_teacher_is_told_of_useless_operations_and_cannot_go_on_with_them(tmp_path):
    teacher = Scripted(WorkspaceOp("note", "diary", "hello"), *[WorkspaceOp("commit", "a", "b")] * 20)
    [result] = play(tmp_path, teacher, drive="tools")
    assert "key must be one of general" in teacher.requests[1].turns[-1]
    assert "already says so" in teacher.requests[3].turns[-1]
    assert (result.end_reason, result.teacher_calls, result.steps) == ("teacher_error", MAX_IN_A_ROW + 1, 0)


def test_a_mistake_noted_in_one_batch_solves_the_next_when_the_task_gives_no_warning(tmp_path):
    text = shipped("config", "tasks", "hidden.yaml").read_text()
    text = text.replace(" After one second a cover hides the pad for good.", "")
    (tmp_path / "task.yaml").write_text(
        text.replace("stack.onnx", str(shipped("config", "tasks", "stack.onnx")))
    )
    common = {"task": str(tmp_path / "task.yaml"), "drive": "tools", "workspace__batch_episodes": 2}
    assert not any(each.success for each in play(tmp_path, frozen=True, episodes=3, **common))
    assert not (tmp_path / "store").exists()
    assert [each.success for each in play(tmp_path, episodes=4, **common)] == [False, False, True, True]
    assert not play(tmp_path, workspace__experience=False, **common)[0].success
