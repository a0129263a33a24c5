import json
from dataclasses import replace

import numpy as np
import pytest

from arm_harness.cli.main import main
from arm_harness.errors import BadInput
from arm_harness.evolve.workspace.env import Rollout, reward, workspace_env
from arm_harness.evolve.workspace.training import evaluate, train_policy
from arm_harness.teacher.builtin.policy import WorkspacePolicy
from arm_harness.teacher.builtin.reviewer import BuiltinReviewer
from programs.driven_runs import play


@pytest.fixture(scope="module")
def env():
    with workspace_env() as made:
        yield made


def test_the_reward_matches_a_worked_example():
    moves = ((None, "track"), (None, "act"), (None, "track"), (None, "note"))
    rollout = Rollout(moves, success=True, calls=6, limit=24, repeated=13, invalid=2)
    assert reward(rollout, 0.0) == pytest.approx(10 + 0.75 + 0.25 - 1.0 - 0.2)
    assert reward(rollout, 1 / 3) == pytest.approx(10 + 0.75 + 0.1875 - 1.2)
    assert reward(replace(rollout, success=False), 1.0) == pytest.approx(-1.2)
    assert reward(replace(rollout, calls=30), 1.0) == pytest.approx(10 - 1.2)


def erratic(seed, eagerness):
    rng = np.random.default_rng(seed)
    return lambda situation: str(rng.choice(situation.offered)) if rng.random() < eagerness else "act"


def test_a_remembered_episode_is_the_one_that_physics_gives(env, tmp_path):
    play(tmp_path, task="hidden", drive="tools", seed=0, episodes=10)
    endings = set()
    for seed, eagerness in enumerate([0.0, 0.3, 0.5, 0.5, 0.6, 0.7, 0.9, 1.0]):
        env.episode(100, erratic(seed, eagerness))
        simulated = env.simulated
        rollout = env.episode(100, erratic(seed, eagerness))
        teacher = BuiltinReviewer(choose=erratic(seed, eagerness))
        [real] = play(tmp_path, teacher, task="hidden", drive="tools", frozen=True)
        assert (rollout.success, rollout.calls, env.simulated) == (
            real.success,
            real.teacher_calls,
            simulated,
        )
        endings.add((real.end_reason, real.success))
    assert len(endings) >= 3


def test_grpo_cuts_operations_at_no_lower_success_and_the_policy_runs_in_sim(env, tmp_path):
    training, unseen = train_policy(env, 0, 60, layouts=[100, 101]), [200, 201]
    before, after = (evaluate(env, policy, unseen) for policy in (training.supervised, training.trained))
    assert after.operations < before.operations
    assert after.success >= before.success > evaluate(env, lambda _: "act", unseen).success
    training.trained.save(tmp_path / "policy.json")
    [result] = play(tmp_path, task="hidden", drive="tools", workspace__policy=str(tmp_path / "policy.json"))
    [by_rule] = play(tmp_path, task="hidden", drive="tools")
    assert result.success
    assert result.teacher_calls < by_rule.teacher_calls


def test_a_policy_file_with_missing_weights_is_refused(tmp_path):
    (tmp_path / "policy.json").write_text('{"version": 1, "weights": {"always": {"act": 1}}}')
    with pytest.raises(BadInput, match="needs a weight"):
        WorkspacePolicy.load(tmp_path / "policy.json")


def test_a_task_with_nothing_to_decide_is_refused(tmp_path, capsys):
    assert main(["train", "--policy", "workspace", "--task", "lift", "--out", str(tmp_path)]) == 2
    assert "has no pad" in capsys.readouterr().err


@pytest.mark.slow
def test_the_command_writes_three_policies_their_scores_and_the_curves(tmp_path):
    assert (
        main(["train", "--policy", "workspace", "--iterations", "3", "--check", "2", "--out", str(tmp_path)])
        == 0
    )
    assert len(json.loads((tmp_path / "results.json").read_text())["curves"]) == 3
    assert len(list(tmp_path.glob("policy-*.json"))) == 3
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")
