"""`train --corrections`: which labels a recording gives, and the command from recordings to new weights."""

import shutil
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from arm_harness.cli.main import main
from arm_harness.control.chunk import Receipt
from arm_harness.evolve.student import cloning, retraining
from arm_harness.evolve.student.corrections import read_examples
from arm_harness.evolve.student.demonstrator import FIRST_SEED, Demonstrator
from arm_harness.evolve.student.samples import CRUISE_M
from arm_harness.evolve.student.weights import Weights
from arm_harness.geometry import Pose
from arm_harness.harness.events import Command, Proposal, Recovery
from arm_harness.observation import ArmState, Observation
from arm_harness.robot.profile import load_robot
from arm_harness.settings.task import load_task
from arm_harness.student.contract import Keypoint
from one_arm import setpoint, straight_chunk

BRIEF = load_robot("panda").brief(load_task("stack"))
OPEN, SHUT = 0.08, 0.0


class Script:
    """Writes an episode's events. An observation's features are its number."""

    def __init__(self):
        self.events, self.at_m, self.in_hand = [], np.array([0.5, 0.0, 0.2]), []

    def propose(self, holding=None):
        arm = ArmState(Pose.down(self.at_m), 0.04 if holding else OPEN, np.zeros(7), np.zeros(7))
        self.events += [Observation(len(self.in_hand), 0, 0, (arm,), ()), Proposal(None)]
        self.in_hand.append((Keypoint(holding, *self.at_m),) if holding else ())
        return self

    def run(self, source, move_m=(0, 0, 0), width_m=OPEN, steps=10):
        path_m = self.at_m + np.linspace(0, 1, steps + 1)[1:, None] * move_m
        self.at_m = path_m[-1]
        tool = Pose.down(self.at_m)
        chunk = straight_chunk(path_m, tool.quat, width_m, source=source)
        end = setpoint(tool, width_m)
        self.events += [
            Command(chunk, "released"),
            Receipt(0, steps, end, end.arms, 0, np.zeros((0, 7))),
        ]
        return self

    def examples(self):
        return read_examples(self.events, BRIEF, lambda seen: (seen.id, self.in_hand[seen.id]), 10)


def test_a_correction_is_learned_at_the_students_own_pace():
    [sample] = Script().propose().run("correction", (0.1, 0, 0)).examples().corrected
    np.testing.assert_allclose(sample.moves[:, 0], CRUISE_M * np.arange(1, 11))
    assert not sample.done


def test_the_gripper_acts_on_arrival_and_the_tool_then_stays():
    script = Script().propose().run("correction", (0, 0, -0.01)).run("correction", width_m=SHUT)
    [sample] = script.propose().run("student", (0, 0, 0.04), SHUT).examples().corrected
    assert sample.shut.tolist() == [False] * 2 + [True] * 8
    np.testing.assert_allclose(sample.moves[2:, 2], -0.01)


def test_the_chunks_that_led_to_a_correction_are_not_copied():
    script = Script()
    for source in ("student", "student", "student", "correction", "student"):
        script.propose().run(source, (0.02, 0, 0))
    examples = script.examples()
    assert [(sample.features, sample.done) for sample in examples.own] == [(0, False), (4, True)]
    assert [sample.features for sample in examples.corrected] == [3]


def test_a_goal_counts_as_met_once_its_thing_has_left_the_hand_for_good():
    script = Script()
    for holding in (None, "green_cube", None, "green_cube", None, "blue_cube", None):
        script.propose(holding).run("student")
    assert [sample.goal for sample in script.examples().own] == [0, 0, 0, 0, 1, 1, 1]


def test_going_back_to_a_checkpoint_teaches_nothing():
    script = Script().propose()
    script.events.append(Recovery("retry", "stuck"))
    assert not script.run("correction", (0, 0, 0.05)).examples().corrected


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Two reviewed episodes of lift in one folder, and one more in another."""
    top = tmp_path_factory.mktemp("recorded")
    for name, seed, episodes in (("a", 306, 2), ("b", 326, 1)):
        flags = f"--task lift --transport local --seed {seed} --episodes {episodes}".split()
        assert main(["sim", *flags, "--store", str(top / "store"), "--out", str(top / name)]) == 0
    return SimpleNamespace(a=str(top / "a"), b=str(top / "b"))


def test_default_recordings_retrain_the_student_with_no_further_demonstration(
    recorded, tmp_path, monkeypatch, capsys
):
    seeds, run = [], Demonstrator.run
    monkeypatch.setattr(
        Demonstrator, "run", lambda *given, clean: seeds.append(given[1]) or run(*given, clean=clean)
    )
    monkeypatch.setattr(retraining, "refit", partial(cloning.refit, updates=200))
    monkeypatch.chdir(tmp_path)
    task = load_task("lift")
    assert main(["train", "--corrections", recorded.a, recorded.b, "--check", "2"]) == 0
    said = capsys.readouterr()
    assert "from 3 reviewed and 0 unreviewed episodes" in said.err
    assert "of 2 other layouts" in said.out
    assert seeds == list(range(FIRST_SEED, FIRST_SEED + task.demonstrations))
    before, after = Weights.load(task.student), Weights.load(tmp_path / "runs/students/lift-retrained.onnx")
    change = np.linalg.norm(after.layers[1][0] - before.layers[1][0]) / np.linalg.norm(before.layers[1][0])
    assert 0 < change < 0.5


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--corrections {a} --task stack", "left out: 2 of another task"),
        ("--corrections {a} --robot ur5e", "left out: 2 of another robot"),
        ("--corrections {failed}", "left out: 1 that did not end well"),
        ("--corrections {a} --demonstrations 50", "cannot go with --demonstrations"),
        ("--corrections {a} --student {weave}", "another number of 'standing' goals"),
        ("--corrections {empty}", "no recorded episode"),
        ("--student {weave}", "needs --corrections"),
        ("{a}", "recordings go after --corrections"),
    ],
)
def test_what_cannot_be_learned_from_is_refused_in_one_line(recorded, tmp_path, capsys, flags, words):
    summary = next(shutil.copytree(recorded.b, tmp_path / "failed").glob("*/summary.json"))
    summary.write_text(summary.read_text().replace('"success": true', '"success": false'))
    (tmp_path / "empty").mkdir()
    places = {"a": recorded.a, "failed": tmp_path / "failed", "empty": tmp_path / "empty"}
    arguments = flags.format(**places, weave=load_task("weave").student).split()
    assert main(["train", *arguments, "--out", str(tmp_path / "new.onnx")]) == 2
    assert words in capsys.readouterr().err
    assert not (tmp_path / "new.onnx").exists()
