"""`sim --env metaworld:TASK`, on the real Meta-World in its own process."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from arm_harness.cli.main import main
from arm_harness.control.primitives import MoveBy
from arm_harness.errors import BadInput
from arm_harness.evidence.reader import Recording
from arm_harness.replay.episode_steps import episode_steps
from arm_harness.rollouts.job import Job
from arm_harness.rollouts.pool import Pool
from arm_harness.run import run_episodes
from arm_harness.settings.envs import EnvSettings
from arm_harness.settings.load import changed, load_settings
from arm_harness.teacher.replies import Verdict
from arm_harness.teacher.request import Request
from arm_harness.util.guest import Guest
from arm_harness.worlds.envs import cloning
from arm_harness.worlds.envs.cache import default_python
from arm_harness.worlds.envs.expert import judge_last_chunk
from arm_harness.worlds.envs.student import GOAL, ClonedStudent
from arm_harness.worlds.envs.world import ForeignWorld, open_world
from teacher.provider_server import ProviderServer, Says, reply_text

DRAWER = "metaworld:drawer-open"
QUICK = {"env": DRAWER, "envs.demonstrations": 2, "envs.max_steps": 130, "evidence.enabled": False}


@pytest.fixture(scope="module")
def world(fresh_cache):
    with open_world("metaworld:pick-place", EnvSettings()) as opened:
        yield opened


@pytest.fixture(scope="module")
def run(fresh_cache):
    with Pool(workers=1) as pool:

        def episodes(seeds, experience="", **changes):
            return pool.run([Job(changed(load_settings(flags=QUICK), changes), seeds, experience)])[0]

        yield episodes


def test_the_expert_rescues_a_student_that_fails_alone(run):
    whole = {"envs.max_steps": 500}
    alone = run(range(100, 104), review="never", **whole).results
    reviewed = run(range(100, 104), review="always", **whole).results
    assert not all(each.success for each in alone)
    assert all(each.success for each in reviewed)
    assert all(each.teacher_calls == 0 for each in alone)


def test_a_seed_repeats_its_episode_whatever_ran_before_and_whoever_looked(run):
    (first,) = run([100], review="interval:3").results
    other, again = run([101, 100], review="interval:3", shadow=True, frozen=True).results
    assert again.trajectory_sha256 == first.trajectory_sha256 != other.trajectory_sha256
    assert again.as_json()["skipped"] > 0


def test_experience_from_one_job_saves_calls_in_the_next(run):
    learned = run(range(6), review="learned")
    (always,) = run([100], review="always").results
    (frozen,) = run([100], learned.experience, review="learned", frozen=True).results
    assert frozen.teacher_calls < always.teacher_calls


def test_a_recorded_episode_is_reported_and_names_its_teacher_as_privileged(sim, run):
    short = {"envs__demonstrations": 2, "envs__max_steps": 15}
    status, (episode,), _ = sim("--env", f"{DRAWER}-v3", "--episodes", "1", "--review", "always", **short)
    assert (status, episode["task"], episode["steps"]) == (0, "drawer-open", 15)
    identity = json.loads(Path(episode["dir"], "summary.json").read_text())["identity"]
    assert "privileged" in identity["teacher"]
    assert identity["student"].startswith("cloned:")
    assert main(["report"]) == 0
    assert "privileged" in Path("runs/episodes/report.html").read_text()


def test_an_unknown_task_is_refused_with_the_nearest_name(sim):
    status, _, line = sim("--env", "metaworld:draw-open")
    assert status == 2
    assert "did you mean 'drawer-open'" in line


def test_looking_ahead_predicts_the_world_and_changes_no_bit_of_it(world):
    world.reset(100)
    ahead = world.look_ahead(500)
    undisturbed = world.step(ahead.rows)
    assert ahead.success and undisturbed.success
    # The expert computes in float32, and a grasp magnifies that in the object's orientation.
    hand_and_object = np.s_[:, :7]
    assert np.allclose(undisturbed.states[hand_and_object], ahead.states[hand_and_object], atol=1e-3)
    world.reset(100)
    for first in range(0, len(ahead.rows), 7):
        world.look_ahead(3)
        ran = world.step(ahead.rows[first : first + 7])
        assert np.array_equal(ran.states, undisturbed.states[first : first + 7])


def test_a_language_model_sees_both_cameras_and_its_motion_moves_the_hand(fresh_cache, tmp_path):
    up = Verdict("reach", False, "ok", False, "too low", "correct", correction=(MoveBy(0.0, 0.0, 0.05),))
    approval = Verdict("reach", False, "ok", True, "fine", "approve")
    flags = QUICK | {"episodes": 1, "review": "always", "envs.max_steps": 50, "store": str(tmp_path)}
    events = []
    with ProviderServer(Says(reply_text(up)), Says(reply_text(approval))) as server:
        settings = load_settings(flags=flags | server.settings("openai-compatible", error_m=0))
        (result,) = run_episodes(settings, [events.append])
    assert result.error == ""
    assert [picture.shape for picture in server.heard[0].pictures[:2]] == [(224, 224, 3)] * 2
    before, after = [each.observation.state for each in events if isinstance(each, Request)][:2]
    assert 0.01 < after[2] - before[2] < 0.06


def test_each_cameras_calibration_finds_the_blue_goal_in_its_picture(world):
    world.reset(3)
    for image in world.render():
        red, green, blue = image.rgb.astype(int).transpose(2, 0, 1)
        seen_px = np.argwhere((blue > 2 * green + 40) & (blue > 2 * red + 40)).mean(axis=0)[::-1]
        assert image.project(world.state[None, GOAL])[0][0] == pytest.approx(seen_px, abs=1.5), image.name


def test_teacher_check_catches_a_teacher_that_approves_everything(fresh_cache, tmp_path, capsys):
    (tmp_path / "lax.py").write_text(
        "from arm_harness.teacher.replies import Verdict\n"
        "class Lax:\n"
        "    def answer(self, request): return Verdict('any', False, 'ok', True, '', 'approve')\n"
    )
    teacher = ["--set", "teacher.provider=python", "--set", f"teacher.model={tmp_path}/lax.py:Lax"]
    words = ["--env", "metaworld:pick-place", "--questions", "2", "--json", "--save", str(tmp_path)]
    assert main(["teacher", "check", *words, *teacher]) == 0
    score = json.loads(capsys.readouterr().out)
    assert (score["false_approvals"], score["false_refusals"]) == (1, 0)
    assert "corner4_zoom" in (tmp_path / "001" / "user.txt").read_text()


def test_the_expert_calls_a_dropped_object_an_error(world):
    world.reset(100)
    assert judge_last_chunk(world.latest)[0] == "unknown"
    rows = world.look_ahead(500).rows
    assert judge_last_chunk(world.step(rows[:-6]))[0] == "ok"
    assert judge_last_chunk(world.step(np.tile([0.0, 0.0, 0.0, -1.0], (15, 1))))[0] == "error"


def test_cloning_repeats_and_a_damaged_student_is_refused(world, tmp_path):
    path = cloning.cached_student(world, 1)
    assert ClonedStudent.load(path).digest == cloning.clone(world, 1).digest
    damaged = tmp_path / "student.npz"
    damaged.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(BadInput, match="not a cloned student"):
        ClonedStudent.load(damaged)


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_in_all_fifty_tasks_a_seed_repeats_whatever_ran_before_and_whoever_looked():
    guest = Guest("metaworld_world", default_python(), title="Meta-World", setting="envs.python")
    with closing(guest):
        tasks = guest.call("tasks", 600)
        assert len(tasks) == 50
        for task in tasks:
            facts = guest.call("open", 600, name=task, cameras=[], image_px=64)
            world = ForeignWorld(guest, task, facts, timeout_s=600)
            world.reset(100)
            rows = world.look_ahead(60).rows
            first = world.step(rows).states
            world.reset(101)
            assert not np.array_equal(world.step(rows[:1]).states[0], first[0]), task
            world.reset(100)
            assert np.array_equal(world.step(rows).states, first), task


def test_a_released_student_store_and_recording_still_work_together(sim):
    release = Path(__file__).parents[1] / "released" / "0.2.0"
    shutil.copytree(release / "store", "store")
    flags = ("--env", DRAWER, "--episodes=1", "--seed=100", "--store=store", "--frozen")
    student = release / "student.npz"
    status, (result,), _ = sim(*flags, student__path=student, evidence__enabled="false")
    assert status == 0 and result["success"] and result["teacher_calls"] < 0.8 * result["chunks"]
    assert len(list(episode_steps(Recording.open(release / "episode-env"), EnvSettings()))) == 10


def test_the_expert_looks_back_to_any_chunk_and_leaves_the_world_as_it_was(world):
    world.reset(100)
    first = world.look_ahead(40).rows
    world.step(first)
    now = world.look_ahead(10).states
    assert np.array_equal(world.look_ahead(40, chunk=0).rows, first)
    assert np.array_equal(world.look_ahead(10).states, now)


def test_a_correction_that_is_needed_again_grows_to_half_a_second(fresh_cache, tmp_path):
    flags = QUICK | {"episodes": 1, "review": "always", "envs.max_steps": 150, "store": str(tmp_path)}
    (tmp_path / "idle.py").write_text(
        "import numpy as np\n"
        "class Idle:\n"
        "    def reset(self): pass\n"
        "    def infer(self, observation): return np.zeros((5, 4))\n"
    )
    student = {"student.backend": "python", "student.path": f"{tmp_path}/idle.py:Idle", "envs.render": False}
    del flags["envs.demonstrations"]
    events = []
    (result,) = run_episodes(load_settings(flags=flags | student), [events.append])
    asked = [each.observation.tick for each in events if isinstance(each, Request)]
    assert asked[:3] == [0, 10, 50]
    assert result.teacher_calls < 10
