import importlib.util

import pytest

from arm_harness.errors import BadInput
from arm_harness.evolve.language import Recipe, train_language_model
from arm_harness.evolve.workspace.as_text import WorkspaceText
from arm_harness.evolve.workspace.env import PENALTY, SUCCESS_REWARD, workspace_env

HAS_TRL = importlib.util.find_spec("trl") is not None


@pytest.fixture(scope="module")
def text():
    with workspace_env() as env:
        yield WorkspaceText(env, [100])


def test_the_teachers_own_answer_succeeds_and_nonsense_costs_a_penalty(text):
    assert text.reward(0, f" {text.demonstrations()[0][1].title()}.", 0) > SUCCESS_REWARD
    assert text.reward(0, "As an AI", 0) == pytest.approx(text.reward(0, "act", 0) - PENALTY)


@pytest.mark.skipif(HAS_TRL, reason="TRL is installed")
def test_without_trl_the_error_says_what_to_install(tmp_path):
    with pytest.raises(BadInput, match=r"arm-harness\[trl\]"):
        train_language_model(None, Recipe(), tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(not HAS_TRL, reason="needs the trl extra, and downloads a model")
def test_both_trainers_take_real_steps(text, tmp_path):
    log = train_language_model(text, Recipe(supervised_steps=2, grpo_steps=1), tmp_path)
    assert log[0]["grad_norm"] > 0
    assert any("reward" in entry for entry in log)
    assert (tmp_path / "model.safetensors").exists()
