"""What each release stored still does its job. Never regenerate a file: a new release adds a folder.

A release's folder has `store`, `export.json`, a folder `episode*` for each kind of recording, and in
`printed` what its commands printed. test/evidence/test_earlier_formats.py holds that each opens whole.
"""

import json
import shutil
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from arm_harness.evidence.reader import Recording
from arm_harness.observation import Observation
from arm_harness.replay.episode_steps import episode_steps
from arm_harness.run import run_episodes
from arm_harness.settings.envs import EnvSettings
from arm_harness.settings.load import load_settings
from arm_harness.teacher.request import Request

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))
PRINTED_BY = {"episode": "sim", "episode-env": "sim-env", "episode-served": "serve"}
every_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def every(pattern):
    paths = [path for release in RELEASES for path in sorted(release.glob(pattern))]
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parent.name}/{path.name}")


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


def printed(release, command):
    return objects((release / "printed" / f"{command}.jsonl").read_text())


@every("episode*")
def test_a_recording_holds_the_result_that_was_printed(path):
    recording = Recording.open(path)
    (old,) = printed(path.parent, PRINTED_BY[path.name])
    events = list(recording.events())
    assert sum(isinstance(each, Request) for each in events) == old["teacher_calls"]
    new = json.loads(json.dumps(events[-1].as_json()))
    assert {key: new[key] for key in old} == old
    assert recording.summary.result.success is old["success"]


def test_all_recordings_report_together(run, tmp_path):
    run("report", *RELEASES, "--out", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert all(task in page for task in ("lift", "drawer-open", "open-the-drawer"))


@every("episode")
def test_a_recording_is_paired_with_a_new_run_of_its_layout(path, run, tmp_path):
    (old,) = printed(path.parent, "sim")
    flags = {"task": old["task"], "seed": old["seed"], "episodes": 1, "review": "never"}
    list(run_episodes(load_settings(flags=flags | {"out": str(tmp_path), "store": str(tmp_path / "store")})))
    (compared,) = objects(run("compare", path, tmp_path, "--json"))
    assert compared["pairs"] == 1


@every("episode")
def test_a_recording_of_our_arm_replays(path, run):
    line = run("replay", path)
    assert "solved" in line and "not solved" not in line


@every("episode")
def test_a_recording_of_our_arm_is_rendered_again_for_export(path):
    recording = Recording.open(path)
    first = next(each for each in recording.events() if isinstance(each, Observation))
    step = next(episode_steps(recording, EnvSettings()))
    assert np.allclose(step.state[:-1], np.degrees(first.arm.joints_rad))


@every("frames.zip")
def test_the_frames_of_a_run_on_the_wall_clock_become_steps(path, tmp_path):
    folder = shutil.copytree(path.parent / "episode", tmp_path / "episode")
    shutil.copy(path, folder)
    summary = folder / "summary.json"
    summary.write_text(json.dumps(json.loads(summary.read_text()) | {"world": "realtime"}))
    recording = Recording.open(folder)
    # The frames are those of the episode's first three observations.
    seen = list(islice((each for each in recording.events() if isinstance(each, Observation)), 2))
    for step, observation in zip(episode_steps(recording, EnvSettings()), seen, strict=True):
        assert np.allclose(step.state[:-1], np.degrees(observation.arm.joints_rad))
        assert np.abs(step.pictures["front"] - observation.image("front").rgb.astype(float)).mean() < 3


@every_release
def test_a_store_and_its_export_show_what_they_showed(release, run, tmp_path):
    def records(setups):
        keys = ("stage", "good", "total", "examples", "failures")
        stages = [[[stage[key] for key in keys] for stage in each["stages"]] for each in setups]
        return sorted(zip([each["episodes"] for each in setups], stages, strict=True))

    store = shutil.copytree(release / "store", tmp_path / "store")
    run("experience", "import", release / "export.json", "--store", tmp_path / "imported")
    run("experience", "export", tmp_path / "again.json", "--store", store)
    run("experience", "import", tmp_path / "again.json", "--store", tmp_path / "again")
    for name in ("store", "imported", "again"):
        shown = objects(run("experience", "--store", tmp_path / name, "--json"))
        assert records(shown) == records(printed(release, "experience"))
        assert all(each["usable"] for each in shown)


@every_release
def test_a_store_goes_on_saving_calls(release, tmp_path):
    def results(store, seed, episodes):
        flags = {
            "task": "lift",
            "seed": seed,
            "episodes": episodes,
            "frozen": True,
            "evidence.enabled": False,
        }
        return list(run_episodes(load_settings(flags=flags | {"store": str(store)})))

    # An earlier release's experience is checked first, which can take six episodes as short as these.
    learned = results(shutil.copytree(release / "store", tmp_path / "store"), 100, 10)[6:]
    empty = results(tmp_path / "no", 106, 4)
    assert all(each.success for each in learned)
    assert sum(each.teacher_calls for each in learned) <= 0.9 * sum(each.teacher_calls for each in empty)
