"""Files that release 0.1.0 wrote still do their job. Never regenerate one: a new release adds a folder."""

import hashlib
import json
import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

from arm_harness.cli.main import main
from arm_harness.run import run_episodes
from arm_harness.settings.load import load_settings
from arm_harness.teacher.request import Request

RELEASE = Path(__file__).with_name("0.1.0")
WRITTEN_WITH = json.loads((RELEASE / "episode" / "summary.json").read_text())["versions"]
LOCAL = ("--transport", "local", "--episodes", 1, "--json")
# The command that wrote the lineage.
SEARCH = "evolve --task lift --review never --episodes 8 --workers 1 --out lineage --json"
SEARCH += " --set evolve.rounds=1 --set evolve.candidates=3"
SEARCH += " --set evolve.validation_episodes=8 --set evolve.test_episodes=0"

ARITHMETIC_SHA256 = "19bb0fe649d1d600"


def same_arithmetic():
    """Whether this machine rounds as the one that wrote the files did, which an exact replay needs."""
    a, b = np.random.default_rng(0).normal(size=(2, 7, 7))
    probe = np.array([np.linalg.solve(a, b), a @ b, np.arctan2(a, b), np.sin(a)])
    same_libraries = all(version(name) == WRITTEN_WITH[name] for name in ("mujoco", "numpy", "scipy", "pin"))
    return same_libraries and hashlib.sha256(probe.tobytes()).hexdigest()[:16] == ARITHMETIC_SHA256


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASE, tmp_path / "release"))


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


def printed(command):
    """What the release printed with --json."""
    return objects((RELEASE / "printed" / f"{command}.jsonl").read_text())


def missing_keys(new, old):
    if isinstance(old, dict):
        nested = [key for name in old.keys() & new.keys() for key in missing_keys(new[name], old[name])]
        return [*(old.keys() - new.keys()), *nested]
    if isinstance(old, list):
        return [key for pair in zip(new, old, strict=True) for key in missing_keys(*pair)]
    return []


def test_the_store_and_its_export_show_all_that_they_showed(run):
    (old,) = printed("experience")
    assert objects(run("experience", "import", "export.json", "--store", "new", "--json"))[0]["imported"]
    for store in ("store", "new"):
        (new,) = objects(run("experience", "--store", store, "--json"))
        assert not missing_keys(new, old)
        assert (new["episodes"], new["usable"]) == (30, True)
        for key in ("stage", "good", "total", "examples", "failures"):
            assert [each[key] for each in new["stages"]] == [each[key] for each in old["stages"]]


def test_the_experience_commands_print_their_released_keys(run):
    assert {"exported", "file"} <= json.loads(
        run("experience", "export", "a", "--store=store", "--json")
    ).keys()
    assert {"removed", "backup"} <= json.loads(run("experience", "reset", "--store=store", "--json")).keys()
    assert {"imported", "backup"} <= json.loads(run("experience", "import", "a", "--json")).keys()


def test_the_recording_replays(capsys):
    assert main(["replay", "episode"]) == 0
    assert capsys.readouterr().out.startswith("identical") or not same_arithmetic()


def test_the_frozen_programs_replay(capsys):
    main(["replay", "programs.json"])
    out = capsys.readouterr().out
    assert out.startswith("replay:") and "; solved" in out
    assert "identical" in out or not same_arithmetic()


@pytest.mark.parametrize("patch", ["patch.py", "lineage/best.py"])
def test_a_patch_runs_and_sim_prints_its_released_keys(run, patch):
    (new,) = objects(run("sim", "--config", "lineage/best.yaml", "--patch", patch, *LOCAL))
    (old,) = printed("sim")
    always = list(old)[: list(old).index("dir") + 1]  # the counts after it are absent when zero
    assert {key: type(new[key]) for key in always} == {key: type(old[key]) for key in always}
    assert old["steps_by_source"].keys() <= new["steps_by_source"].keys()
    assert new["steps"] and not new["error"] and not new.get("hook_failures")


def test_the_lineage_resumes_and_rolls_back(run):
    old = printed("evolve")
    new = objects(run(*SEARCH.split()))
    assert not missing_keys(new, old)
    assert [each["candidate"] for each in new] == [each["candidate"] for each in old]
    assert Path("lineage/episodes.jsonl").read_bytes() == (RELEASE / "lineage/episodes.jsonl").read_bytes()
    assert main([*SEARCH.split(), "--disturb", "0.5"]) == 2
    run("evolve", "--out", "lineage", "--rollback", 0)
    assert "on_before_action" not in Path("lineage/best.py").read_text()


def test_the_workspace_gives_the_teacher_its_lessons():
    events = []
    flags = {"task": "hidden", "drive": "tools", "episodes": 1, "seed": 100, "store": "workspace"}
    list(run_episodes(load_settings(flags=flags), [events.append]))
    shown = [repr(each.workspace) for each in events if isinstance(each, Request)]
    assert any("pad gets hidden" in each for each in shown[:2])
