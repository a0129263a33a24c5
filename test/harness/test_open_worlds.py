"""The one loop in a world that takes its own actions, and episodes that others score or nobody does."""

import json
import shutil

import numpy as np
import pytest

from arm_harness.arbiter.store import Store
from arm_harness.control.chunk import Receipt, Setpoint
from arm_harness.errors import EpisodeOver
from arm_harness.evidence.reader import Recording
from arm_harness.harness.plant import Outcome, Parts
from arm_harness.observation import Observation
from arm_harness.run.identity import experience_key
from arm_harness.run.runner import Runner
from arm_harness.run.setup import ForeignSetup, Setup
from arm_harness.settings.load import load_settings
from arm_harness.settings.task import Task
from arm_harness.student.contract import Action
from arm_harness.student.space import ForeignSpace
from arm_harness.teacher.offer import Offer
from arm_harness.teacher.replies import Verdict
from arm_harness.util.resources import shipped
from arm_harness.views.progress import episode_line, summary_line
from harness.toy import Teacher


class Corridor:
    """The world, the arm and the student. It has two arms' columns, no camera, and no score."""

    def reset(self, seed=None):
        self.executed, self.instructions = [], []

    def begin(self):
        return Setpoint(0)

    def observe(self):
        if len(self.executed) == 10:
            raise EpisodeOver("finished")
        return Observation(0, 0, 0, (), (), state=np.array([float(len(self.executed))]))

    def infer(self, observation):
        self.instructions.append(observation.instruction)
        return Action.of_rows(np.full((4, 14), 0.1 * len(self.instructions)))

    def execute(self, chunk):
        self.executed.append(chunk.rows)
        return Receipt(chunk.id, chunk.steps, Setpoint(0))

    def stop(self):
        pass

    def outcome(self):
        return Outcome(None)


def verdict(decision="approve", **more):
    return Verdict("go", False, "ok", decision == "approve", "because", decision, **more)


def run(tmp_path, rule, review="always"):
    world = Corridor()
    settings = load_settings(flags={"store": str(tmp_path / "store"), "out": str(tmp_path), "review": review})
    task = Task(name="corridor", instruction="Go on.")
    setup = ForeignSetup(settings, task, world="made up", student="s", teacher="t", generator=ForeignSpace())
    teacher = Teacher(rule)
    return Runner(setup, Parts(world, world, teacher, world)).run(0), world, teacher


def test_opaque_chunks_run_bit_for_bit_and_are_recorded_unscored(tmp_path):
    result, world, teacher = run(tmp_path, lambda request: verdict())
    assert (result.success, result.end_reason, result.steps) == (None, "finished", 40)
    assert all(
        np.array_equal(a.proposal.rows, b) for a, b in zip(teacher.requests, world.executed, strict=True)
    )
    assert "correct" not in Offer.of(teacher.requests[0]).decisions
    assert list(Recording.open(tmp_path / "corridor-0000").events())[-1] == result
    assert "unscored" in episode_line(result, 1, 1)
    assert summary_line([result]).startswith("1 unscored,")


@pytest.mark.parametrize("decision", ["resample", "reword", "unsure", "wait"])
def test_a_doubted_chunk_never_runs_and_endless_doubt_ends_the_episode(tmp_path, decision):
    result, world, _ = run(tmp_path, lambda request: verdict(decision, instruction="Slowly."))
    assert (result.end_reason, world.executed) == ("recovery_exhausted", [])


def test_a_reworded_instruction_reaches_the_student_for_a_while(tmp_path):
    def rule(request):
        return verdict("reword", instruction="Slowly.") if request.id == 1 else verdict()

    assert run(tmp_path, rule)[1].instructions == ["", *["Slowly."] * 6, *[""] * 4]


@pytest.mark.parametrize(
    ("body", "success", "end_reason"),
    [
        ("return seen.arm.tool.position_m[2] < 0.1", True, "finished"),
        ("return seen.arm.tool.position_m[2] > 0.1", False, "finished"),
        ("return None", None, "finished"),
        ("return 'yes'", None, "scoring_error"),
        ("raise KeyError", None, "scoring_error"),
    ],
)
def test_the_users_own_function_scores_the_last_observation(toy, tmp_path, body, success, end_reason):
    (tmp_path / "score.py").write_text(f"def done(seen):\n    {body}\n")
    result = toy.run(review="never", success=f"{tmp_path}/score.py:done")
    assert (result.success, result.end_reason) == (success, end_reason)


def test_an_episode_that_nobody_scores_is_null_in_json(toy):
    assert '"success": null' in json.dumps(toy.run(review="never", success="none").as_json())


def test_a_local_student_is_known_by_its_content_and_not_by_its_folder(tmp_path):
    def key(folder, weights):
        (tmp_path / folder).mkdir()
        path = shutil.copy(shipped("config", "tasks", weights), tmp_path / folder / "policy.onnx")
        return experience_key(Setup.load(load_settings(flags={"student.path": str(path)})))

    assert key("a", "lift.onnx") == key("b", "lift.onnx") != key("c", "stack.onnx")


@pytest.mark.parametrize(("prompt", "dropped"), [(2, {"details"}), (1, {"details", "student_sha256"})])
def test_experience_under_an_earlier_releases_key_is_checked_and_passes_on_once(toy, prompt, dropped):
    store = Store(toy.learn().store)
    (key,) = store.keys()
    former = {name: value for name, value in json.loads(key).items() if name not in dropped}
    former |= {"teacher": f"builtin prompt={prompt} front+side+wrist@224px", "prompt": prompt}
    learned = store.load(key)
    store.change(json.dumps(former), lambda _: learned)
    store.remove(key)
    result = toy.run()
    assert "check" in toy.reasons()[0] and result.teacher_calls < result.chunks
    assert store.keys() == [key]
    assert store.load(key).episodes == 9
