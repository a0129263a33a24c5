"""`arm_harness.Arbiter` in somebody else's loop."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import arm_harness
from arbiter.made_up_world import CHUNKS, calls, is_good, play, proposals
from arm_harness import ActionSpace, Arbiter, BadInput
from arm_harness.arbiter.store import Store
from arm_harness.arbiter.stored import dump_experience
from arm_harness.cli.main import main

STATE, CHUNK = np.zeros(3), np.ones((10, 3))


def test_it_loads_no_simulator_ros_kinematics_or_provider():
    code = "import sys, arm_harness; arm_harness.Arbiter(None, 's').begin(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True, timeout=120
    )
    heavy = {"mujoco", "rclpy", "pinocchio", "openai", "anthropic", "onnxruntime"}
    assert "arm_harness.arbiter.arbiter" in loaded.stdout.split()
    assert not heavy & set(loaded.stdout.split())


def test_calls_fall_with_no_camera_gripper_or_stage_and_the_store_keeps_that(tmp_path, capsys):
    with arm_harness.Arbiter(tmp_path, setup="drawer/act") as arbiter:
        assert calls(play(arbiter, 0)[1]) == CHUNKS
        for seed in range(1, 12):
            play(arbiter, seed)
    with Arbiter(str(tmp_path), "drawer/act", settings={"frozen": True}) as later:
        played = [play(later, seed) for seed in range(100, 120)]
    assert sum(calls(decisions) for _, decisions, _ in played) < 0.3 * 20 * CHUNKS
    assert sum(missed for *_, missed in played) == 0
    assert "first_episode" in play(Arbiter(tmp_path, "drawer/other"), 0)[1][0].reasons
    assert main(["experience", "--store", str(tmp_path), "--task", "drawer/act", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["episodes"] >= 10


@pytest.mark.parametrize(
    ("state", "chunk", "more", "words"),
    [
        (np.zeros((1, 3)), CHUNK, {}, r"state must have shape \(n,\)"),
        (STATE, np.zeros(3), {}, r"chunk must have shape \(steps, m\)"),
        (STATE, np.zeros((0, 3)), {}, "chunk must have shape"),
        (STATE, [[1, 2, 3], [1]], {}, "rows of equal length"),
        (STATE, [["a", "b", "c"]], {}, "real numbers"),
        ([0, np.nan, 0], CHUNK, {}, "state holds NaN"),
        (STATE, CHUNK * np.inf, {}, "chunk holds NaN, infinity"),
        (np.zeros(4), CHUNK, {}, "has 3 state values and 3 columns, not 4 and 3"),
        (STATE, CHUNK, {"images": {"top": np.zeros((4, 4))}}, "image 'top' must be uint8"),
        (STATE, CHUNK, {"images": [np.zeros((4, 4, 3), np.uint8)]}, "map camera names"),
        (STATE, CHUNK, {"keypoints": np.zeros((2, 2))}, r"shape \(k, 3\)"),
    ],
)
def test_a_bad_proposal_is_named_and_changes_nothing(state, chunk, more, words):
    episode = Arbiter(None, "s").begin()
    first = episode.decide(STATE, CHUNK)
    with pytest.raises(BadInput, match=words):
        episode.decide(state, chunk, **more)
    assert episode.decide(STATE, CHUNK).id == first.id + 1


def test_a_misplaced_verdict_or_run_is_named_and_changes_nothing():
    def learned(misuse):
        arbiter = Arbiter(None, "s")
        foreign = Arbiter(None, "s").begin().decide(STATE, CHUNK)
        episode = arbiter.begin(0)
        for state, chunk in proposals(0):
            decision = episode.decide(state, chunk)
            misuse(lambda: episode.judge(foreign, True), "not a decision of this episode")
            misuse(lambda: episode.ran(0), "not a decision of this episode")
            misuse(lambda d=decision: episode.judge(d, "no"), "True or False")
            misuse(lambda d=decision: episode.judge(d, True, last_outcome="fine"), "unknown last_outcome")
            episode.judge(decision, True)
            misuse(lambda d=decision: episode.judge(d, False), "already has a verdict")
            misuse(lambda d=decision: episode.ran(d, steps=11), "from 0 to 10")
            episode.ran(decision)
            misuse(lambda d=decision: episode.ran(d), "has already run")
        misuse(lambda: episode.end(success="yes"), "True, False or None")
        episode.end()
        misuse(episode.end, "has ended")
        return dump_experience(arbiter.begin().experience)

    def refused(call, words):
        with pytest.raises(BadInput, match=words):
            call()

    assert learned(refused) == learned(lambda call, words: None)


def test_neither_side_can_change_the_others_arrays():
    def learned(scribble):
        arbiter = Arbiter(None, "s")
        episode = arbiter.begin(0)
        for state, chunk in proposals(0):
            picture = np.full((8, 8, 3), 99, np.uint8)
            given = [state.copy(), chunk.copy(), picture.copy()]
            decision = episode.decide(given[0], given[1], images={"top": given[2]})
            assert all(map(np.array_equal, given, (state, chunk, picture)))
            assert not decision.situation.flags.writeable
            for array in given if scribble else ():
                array[:] = 7
            episode.judge(decision, True)
            episode.ran(decision)
        episode.end()
        return dump_experience(arbiter.begin().experience)

    assert learned(scribble=True) == learned(scribble=False)


def test_a_store_that_cannot_be_written_is_refused_at_the_start(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(BadInput, match="file is a file"):
        Arbiter(tmp_path / "file" / "store", "s")


def test_grip_reviews_when_a_gripper_column_changes_and_needs_to_know_which():
    with pytest.raises(BadInput, match="gripper columns"):
        Arbiter(None, "s", settings={"review": "grip"})
    episode = Arbiter(None, "s", action_space=ActionSpace((0, 2)), settings={"review": "grip"}).begin()
    reasons = []
    for row in [(1, 0, 1), (1, 9, 1), (1, 0, -1), (1, 0, -1), (-1, 0, -1)]:
        decision = episode.decide(STATE, np.tile(row, (5, 1)))
        episode.ran(decision)
        reasons.append(decision.reasons)
    assert reasons == [(), (), ("grip",), (), ("grip",)]


def test_a_repeated_layout_vouches_once_but_its_new_faults_count():
    arbiter = Arbiter(None, "s", settings={"review": "always", "risk": {"fit": False}})
    play(arbiter, 0)
    once = dump_experience(arbiter.begin().experience)
    play(arbiter, 0)
    assert json.loads(dump_experience(arbiter.begin().experience)) == json.loads(once) | {
        "scored": 2,
        "solved": 2,
    }
    play(arbiter, 0, teacher=lambda state, chunk: is_good(state, chunk) and state[0] < 0.9)
    after = arbiter.begin().experience
    assert after.episodes == 1
    assert len(after.failures) == len(json.loads(once)["failures"]) + 1


def test_identical_episodes_become_familiar():
    arbiter = Arbiter(None, "s", settings={"review": "plain"})
    for seed in range(6):
        episode = arbiter.begin(seed)
        for state, chunk in proposals(0):
            decision = episode.decide(state, chunk)
            if decision.reasons:
                episode.judge(decision, True)
            episode.ran(decision)
        episode.end()
    assert not any("unfamiliar" in each.reasons for each in play(arbiter, 0)[1][:-1])


def test_stored_vectors_of_the_wrong_size_are_refused_at_the_start(tmp_path):
    play(Arbiter(tmp_path, "s"), 0)
    store = Store(tmp_path)
    store.change(store.keys()[0], lambda experience: replace(experience, shape=(4, 3)))
    with pytest.raises(BadInput, match="wrong size"):
        Arbiter(tmp_path, "s")


def test_the_manuals_example_runs_and_its_calls_fall(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "library.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(page.split("```python")[1].split("```")[0], {})
    spent = [int(line.split()[0]) for line in capsys.readouterr().out.splitlines()]
    assert sum(spent[-3:]) < 1.5 * spent[0]
