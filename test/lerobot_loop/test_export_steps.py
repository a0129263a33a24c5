"""What `export lerobot` takes from a recording. None of this needs LeRobot."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from arm_harness.cli.main import main
from arm_harness.control.chunk import Receipt
from arm_harness.errors import BadInput
from arm_harness.evidence.frames import ArmFrame, FrameWriter, read_frames
from arm_harness.evidence.reader import Recording
from arm_harness.harness.events import Braked
from arm_harness.observation import Observation
from arm_harness.replay.episode_steps import episode_steps
from arm_harness.run import run_episodes
from arm_harness.settings.envs import EnvSettings
from arm_harness.settings.load import load_settings


@pytest.fixture(scope="module")
def episode(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    flags = {"task": "lift", "episodes": 1, "seed": 100, "review": "always"}
    flags |= {
        "teacher.provider": "python",
        "teacher.model": f"{Path(__file__).with_name('nudger.py')}:Nudger",
    }
    (result,) = run_episodes(load_settings(flags=flags | {"out": str(folder), "store": str(folder)}))
    return result


def edited(episode, tmp_path, **changes):
    folder = Path(shutil.copytree(episode.dir, tmp_path / "episode"))
    summary = folder / "summary.json"
    summary.write_text(json.dumps(json.loads(summary.read_text()) | changes))
    return folder


def test_a_simulated_episode_is_rendered_again_at_every_step(episode):
    recording = Recording.open(Path(episode.dir))
    steps = list(episode_steps(recording, EnvSettings()))
    events = [each.receipt if isinstance(each, Braked) else each for each in recording.events()]
    measured = [row for each in events if isinstance(each, Receipt) for row in each.joints_rad]
    assert np.allclose([step.action[:-1] for step in steps], np.degrees(measured[:-1]))
    for seen in (each for each in events if isinstance(each, Observation) and each.tick < len(steps)):
        assert np.array_equal(steps[seen.tick].pictures["wrist"], seen.image("wrist").rgb)

    sources = episode.as_json()["steps_by_source"]
    corrections = sum(1 for step in steps if step.is_correction)
    assert 0 < sources["correction"] <= corrections <= len(steps) - sources["student"] + 1
    # It ends holding the object: told to shut, and held open by it.
    assert steps[-1].action[-1] < 10 < steps[-1].state[-1]


def test_an_episode_that_does_not_repeat_gives_no_false_frames(episode, tmp_path):
    with pytest.raises(BadInput, match="does not repeat"):
        list(episode_steps(Recording.open(edited(episode, tmp_path, seed=101)), EnvSettings()))


@pytest.mark.parametrize(
    ("changes", "python", "words"),
    [
        ({"world": "hardware"}, "", "evidence.every_frame"),
        ({"result": None}, "", "cut short"),
        ({}, "", "set lerobot.python"),
        ({}, sys.executable, "No module named 'lerobot'"),
    ],
)
def test_an_export_that_cannot_work_says_why_and_leaves_nothing(
    episode, tmp_path, capsys, changes, python, words
):
    folder = edited(episode, tmp_path, **changes)
    out = tmp_path / "sets" / "data"
    assert main(["export", "lerobot", str(folder), f"--out={out}", f"--set=lerobot.python={python}"]) == 2
    assert words in capsys.readouterr().err
    assert not list(out.parent.glob("*"))


def test_recorded_frames_read_back_and_damage_is_named(tmp_path):
    path, red = tmp_path / "frames.zip", np.full((8, 12, 3), (200, 0, 0), np.uint8)
    writer = FrameWriter(path)
    for step in range(12):
        writer.add(
            ArmFrame(np.full(5, step), (0.02,), {"../a": red}, commanded_widths_m=(0,), is_correction=True)
        )
    writer.close()
    frames = list(read_frames(path))
    assert [frame.joints_rad[0] for frame in frames] == list(range(12))
    assert np.allclose(frames[0].pictures["../a"], red, atol=3)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(BadInput, match="damaged"):
        list(read_frames(path))
