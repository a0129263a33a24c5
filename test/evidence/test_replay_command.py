import hashlib
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from arm_harness.control.chunk import Receipt
from arm_harness.evidence.recorder import receipt_of
from arm_harness.harness.events import Command
from arm_harness.util.resources import shipped
from evidence.recorded import edit_summary, first, record, run
from one_arm import with_path


def test_an_episode_replays_identically(runs, cli):
    result = runs[1][-1][-1]
    status, out, _ = cli("replay", result.dir)
    assert (status, out.split(",")[0]) == (0, f"identical: {result.chunks} chunks")


def recorded_elsewhere(folder, events, off_rad):
    """As another machine would have recorded it: one joint is off from the third tick of the first chunk."""
    events, receipt = list(events), first(events, Receipt)
    joints_rad = receipt.joints_rad.copy()
    joints_rad[2:, 3] += off_rad
    events[events.index(receipt)] = replace(receipt, joints_rad=joints_rad)
    moved = b"".join(each.joints_rad.tobytes() for each in map(receipt_of, events) if each)
    events[-1] = replace(events[-1], trajectory_sha256=hashlib.sha256(moved).hexdigest())
    made = record(folder, events)
    edit_summary(made, lambda summary: summary["versions"].update(mujoco="1.0"))
    return made


def test_rounding_is_no_divergence_and_blames_no_version(runs, tmp_path, cli):
    status, out, err = cli("replay", recorded_elsewhere(tmp_path, runs[1][0], 1e-12))
    assert (status, err) == (0, "")
    assert out.startswith("the same but for rounding (the largest difference is 1.0e-12)")


def test_a_divergence_is_reported_with_its_chunk_tick_joint_and_size(runs, tmp_path, cli):
    status, _, err = cli("replay", recorded_elsewhere(tmp_path, runs[1][0], 1e-4))
    assert status == 1
    assert f"chunk {first(runs[1][0], Receipt).chunk_id}, tick 3, panda_joint4: recorded" in err
    assert "the largest difference is 1.0e-04" in err


def test_a_changed_command_shows_in_the_physics(runs, tmp_path, cli):
    events = list(runs[1][0])
    command = first(events[::-1], Command)
    chunk = with_path(command.chunk, positions_m=command.chunk.positions_m + 0.0005)
    events[events.index(command)] = replace(command, chunk=chunk)
    status, _, err = cli("replay", record(tmp_path, events))
    assert status == 1
    assert f"differs at chunk {chunk.id}," in err


@pytest.mark.parametrize("key", ["success", "trajectory_sha256"])
def test_a_summary_that_the_physics_contradicts_differs_and_names_changed_versions(episode, cli, key):
    def falsify(summary):
        summary["result"][key] = not summary["result"][key] if key == "success" else "0"
        summary["versions"]["mujoco"] = "1.0"

    edit_summary(episode, falsify)
    status, _, err = cli("replay", episode)
    assert status == 1
    assert f"{key}: recorded" in err
    assert "mujoco was 1.0" in err


def test_own_files_replay_after_they_are_gone_with_the_same_mishap(tmp_path, cli):
    own = tmp_path / "tâche"
    own.mkdir()
    ramp = '<geom type="box" size=".4 .4 .003" pos=".5 0 0" euler="0 0.3 0"/>'
    (own / "scene.xml").write_text(f"<mujoco><worldbody>{ramp}</worldbody></mujoco>")
    (own / "task.yaml").write_text(
        shipped("config", "tasks", "lift.yaml").read_text() + "\nscene: scene.xml\n"
    )
    shutil.copy(shipped("config", "tasks", "lift.onnx"), own / "task.onnx")
    shutil.copy(shipped("urdf", "panda.urdf"), own / "arm.urdf")
    (own / "arm.yaml").write_text("extends: panda\nurdf: arm.urdf\nprefix: left_\n")
    (events,) = run(tmp_path, task=str(own / "task.yaml"), robot=str(own / "arm.yaml"), disturb=1)
    assert events[-1].disturbance
    shutil.rmtree(own)
    assert cli("replay", events[-1].dir)[::2] == (0, "")


def test_frozen_programs_replay_and_another_seed_is_a_new_evaluation(tmp_path, cli):
    (events,) = run(tmp_path, drive="programs")
    folder, elsewhere = (
        Path(events[-1].dir),
        ("--out", tmp_path / "again", "--set", f"store={tmp_path}/store"),
    )
    assert cli("replay", folder)[0] == 0
    status, out, _ = cli("replay", folder, "--programs", *elsewhere)
    assert (status, "are identical" in out) == (0, True)
    status, out, _ = cli("replay", folder / "programs.json", "--seed", 5, *elsewhere)
    assert (status, out.startswith("new evaluation")) == (0, True)


@pytest.mark.parametrize(("world", "cause"), [("realtime", "wall clock"), ("hardware", "on hardware")])
def test_only_lockstep_replays(episode, cli, world, cause):
    edit_summary(episode, lambda summary: summary.update(world=world))
    status, _, err = cli("replay", episode)
    assert (status, cause in err) == (2, True)


def test_what_cannot_be_replayed_gets_one_line(episode, cli):
    for arguments, cause in [
        ([episode.parent], "name one episode, such as"),
        ([episode / "nowhere"], "no such folder"),
        ([episode, "--seed", 0], "--seed needs --programs"),
        ([episode, "--programs"], "has no programs.json"),
    ]:
        status, _, err = cli("replay", *arguments)
        assert (status, cause in err, err.count("\n")) == (2, True, 1)
