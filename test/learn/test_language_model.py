import importlib.util
from statistics import fmean

import pytest

from arm_harness.errors import BadInput
from arm_harness.evolve.language import Recipe, WorkspaceText, train_language_model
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
    with pytest.raises(BadInput, match=r"with its \[trl\] extra"):
        train_language_model(None, Recipe(), tmp_path)


class Parity:
    """It pays for answers of even length, so that any group of random answers has better and worse ones."""

    instructions, questions = "Say anything.", ("Well?",)

    def __init__(self):
        self.paid = []

    def demonstrations(self):
        return [("Well?", "yes")]

    def reward(self, question, answer, progress):
        self.paid.append(float(len(answer) % 2 == 0))
        return self.paid[-1]


@pytest.mark.skipif(not HAS_TRL, reason="needs the trl extra")
def test_the_environments_rewards_move_the_weights_that_are_saved(tmp_path):
    import tokenizers
    import transformers

    letters = tokenizers.models.BPE({each: index for index, each in enumerate("#aelsy")}, [])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer(letters), eos_token="#"
    )
    tokenizer.chat_template = "{% for each in messages %}{{ each.content }}{% endfor %}"
    tokenizer.save_pretrained(tmp_path / "start")
    transformers.set_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    start = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=len(tokenizer), **sizes))
    start.save_pretrained(tmp_path / "start")

    # The supervised steps are made idle, so that whatever changes is GRPO's doing.
    recipe = Recipe(str(tmp_path / "start"), supervised_steps=1, grpo_steps=3, supervised_rate=0.0)
    log = train_language_model(environment := Parity(), recipe, tmp_path / "out")
    rewards = [entry["reward"] for entry in log if "reward" in entry]
    assert fmean(rewards) == pytest.approx(fmean(environment.paid)) and 0 < fmean(rewards) < 1
    saved = transformers.AutoModelForCausalLM.from_pretrained(tmp_path / "out")
    assert not saved.lm_head.weight.equal(start.lm_head.weight)
