"""Whole episodes with real physics, the shipped students and the built-in teacher."""

import shutil
from dataclasses import replace

import pytest

from arm_harness.arbiter.store import Store
from arm_harness.run import run_episodes
from arm_harness.run.local import local_parts
from arm_harness.run.runner import Runner
from arm_harness.run.setup import Setup
from arm_harness.settings.load import load_settings
from arm_harness.settings.review import TrustSettings
from arm_harness.teacher.contract import Answer
from arm_harness.teacher.request import Request
from arm_harness.util.resources import shipped


def settings(store, **flags):
    return load_settings(flags={"store": str(store), "evidence.enabled": False, "episodes": 1} | flags)


def run(store, **flags):
    return list(run_episodes(settings(store, **flags)))


def bound(store, stage):
    opened = Store(store)
    (key,) = opened.keys()
    return opened.load(key).stages[stage].record.bound(TrustSettings())


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    store = tmp_path_factory.mktemp("learned")
    return store, run(store, task="lift", episodes=20)


@pytest.mark.parametrize("task", ["lift", "stack", "sort", "insert"])
def test_the_reviewed_student_solves_each_task_and_supplies_most_steps(tmp_path, task):
    (result,) = run(tmp_path, task=task, review="always", seed=102)
    assert (result.success, result.claimed, result.end_reason) == (True, True, "finished")
    assert result.as_json()["steps_by_source"]["student"] >= 0.7 * result.steps
    assert result.tokens_estimated


def test_calls_fall_while_the_task_still_gets_done(learned):
    _, results = learned
    assert sum(each.success for each in results) >= 19
    assert sum(each.teacher_calls for each in results[-5:]) < 0.6 * 5 * results[0].teacher_calls


def test_a_seed_and_a_store_give_the_same_bits_whatever_ran_before(learned):
    alone = run(learned[0], task="lift", seed=102, frozen=True)
    after_others = run(learned[0], task="lift", seed=100, episodes=3, frozen=True)
    assert (
        alone[0].trajectory_sha256 == after_others[2].trajectory_sha256 != after_others[1].trajectory_sha256
    )


def test_trust_falls_when_the_student_gets_worse_under_the_same_name(learned, tmp_path):
    store = shutil.copytree(learned[0], tmp_path / "store")
    before = bound(store, "approach")
    setup = Setup.load(settings(store, task="lift"))
    with local_parts(setup) as parts:
        infer = parts.student.infer
        parts.student.infer = lambda seen: replace(
            infer(seen), offsets=infer(seen).offsets * (-1, -1, 0, 1, 1, 1)
        )
        runner = Runner(setup, parts)
        for seed in range(100, 104):
            runner.run(seed)
    assert bound(store, "approach") < before - 0.15


def test_trust_falls_when_the_scene_changes_for_the_worse(learned, tmp_path):
    store = shutil.copytree(learned[0], tmp_path / "store")
    before = bound(store, "approach")
    text = shipped("config", "tasks", "lift.yaml").read_text().replace("0.06, 0.06, 0.08", "0.06, 0.06, 0.15")
    (tmp_path / "lift.yaml").write_text(text)
    shutil.copy(shipped("config", "tasks", "lift.onnx"), tmp_path)
    run(store, task=str(tmp_path / "lift.yaml"), seed=100, episodes=5)
    control = shutil.copytree(learned[0], tmp_path / "control")
    run(control, task="lift", seed=100, episodes=5)
    assert bound(store, "approach") < min(before, bound(control, "approach")) - 0.05


def test_a_disturbed_episode_says_what_happened_and_is_recovered(tmp_path):
    results = run(tmp_path, task="lift", review="always", seed=100, episodes=6, disturb=1.0)
    assert {each.disturbance for each in results} == {"cup slipped", "cup was nudged"}
    assert sum(each.success for each in results) >= 5


def test_the_teacher_never_answers_an_open_fault_with_another_prefix(tmp_path):
    events = []
    list(
        run_episodes(settings(tmp_path, task="stack", review="always", seed=100, episodes=3), [events.append])
    )
    faults = {each.id: each.fault for each in events if isinstance(each, Request)}
    prefixes = [
        each for each in events if isinstance(each, Answer) and each.reply.decision == "approve_prefix"
    ]
    assert prefixes
    assert not any(faults[each.request_id] for each in prefixes)
