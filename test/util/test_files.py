import os

import pytest

from arm_harness.errors import BadInput
from arm_harness.settings.load import flatten, load_settings
from arm_harness.settings.task import load_task
from arm_harness.util.files import read_versioned, write_whole


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    write_whole(tmp_path / "a", "é")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(BadInput, match="No space left"):
        write_whole(tmp_path / "a", b"new")
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == {"a": "é".encode()}


def test_a_write_goes_through_a_link(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "file")
    write_whole(tmp_path / "link", "new")
    assert (tmp_path / "file").read_text() == "new"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"version": 3}', "has format 3, newer than this release's 2"),
        ('{"version": true}', "must be a whole number"),
        ('{"version": 1, "version": 2}', "duplicate key 'version'"),
        ('{"version": 1', "not valid JSON"),
        ("[1]", "one JSON object"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_stored_file_that_cannot_be_trusted_is_refused(tmp_path, text, words):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(BadInput, match=words):
        read_versioned(tmp_path / "a.json", newest=2)


def test_a_tilde_is_the_home_folder_in_every_path(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    keys = ["task", "robot", "program", "patch", "store", "out", "student.path", "student.profile"]
    keys += ["teacher.prices", "workspace.policy", "evolve.engineer.weights", "evolve.engineer.prices"]
    (tmp_path / "c.yaml").write_text("student: {backend: onnx}")
    loaded = flatten(load_settings("~/c.yaml", dict.fromkeys(keys, "~/x")).model_dump())
    assert {loaded[key] for key in keys} == {str(tmp_path / "x")}

    (tmp_path / "t.yaml").write_text("{name: t, instruction: wave, scene: ~/s.xml, student: ~/w.onnx}")
    task = load_task("~/t.yaml")
    assert (task.scene, task.student) == (tmp_path / "s.xml", tmp_path / "w.onnx")
