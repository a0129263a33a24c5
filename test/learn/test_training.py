"""A user's own task, with its own MJCF scene, from the file to a student that acts."""

import shutil
from functools import partial
from pathlib import Path

import pytest

from arm_harness.cli.main import main
from arm_harness.evolve.student import cloning, training
from arm_harness.run import run_episodes
from arm_harness.settings.load import load_settings

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_task"


@pytest.fixture
def task(tmp_path):
    return (
        shutil.copytree(EXAMPLE, tmp_path / "mes tâches", ignore=shutil.ignore_patterns("*.onnx"))
        / "tidy.yaml"
    )


def test_a_new_task_trains_a_small_student_that_does_most_of_the_work(task, tmp_path, monkeypatch):
    monkeypatch.setattr(cloning, "fit", partial(cloning.fit, updates=1500))
    monkeypatch.setattr(training, "CLEAN_RUNS", 3)
    assert main(["train", "--task", str(task), "--demonstrations", "10", "--check", "0"]) == 0
    assert task.with_suffix(".onnx").stat().st_size < 1_000_000
    flags = {
        "task": str(task),
        "review": "always",
        "episodes": 3,
        "store": str(tmp_path),
        "evidence.enabled": False,
    }
    results = [each.as_json() for each in run_episodes(load_settings(flags=flags))]
    assert sum(each["success"] for each in results) >= 2
    assert sum(each["steps_by_source"]["student"] for each in results) > 0.5 * sum(
        each["steps"] for each in results
    )


def test_a_task_with_no_student_says_how_to_train_one(task, capsys):
    assert main(["sim", "--task", str(task), "--transport", "local", "--store", str(task.parent)]) == 2
    assert "arm-harness train" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("tidy.xml", "</worldbody>", "", "is not valid XML: mismatched tag: line 10"),
        ("tidy.xml", 'size="0.018 0.018', 'size="0.045 0.045', "the demonstrator solves tidy on only 0"),
        ("tidy.yaml", "tidy.xml", "gone.xml", "cannot read"),
    ],
)
def test_a_task_that_cannot_work_is_refused_in_one_line(task, capsys, monkeypatch, name, old, new, words):
    monkeypatch.setattr(training, "CLEAN_RUNS", 1)
    path = task.with_name(name)
    path.write_text(path.read_text().replace(old, new))
    assert main(["train", "--task", str(task)]) == 2
    assert words in capsys.readouterr().err
    assert not task.with_suffix(".onnx").exists()
