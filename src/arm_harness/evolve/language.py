"""Gives a text environment to TRL's supervised trainer, and then to its GRPO trainer."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from arm_harness.errors import BadInput, one_line


class TextEnvironment(Protocol):
    """A fixed list of problems, each of which takes one answer."""

    instructions: str
    questions: Sequence[str]

    def demonstrations(self) -> Sequence[tuple[str, str]]:
        """Questions with good answers, for the supervised start."""

    def reward(self, question: int, answer: str, progress: float) -> float:
        """Of any text at all. `progress` runs from 0 to 1 over GRPO's steps."""


@dataclass(frozen=True)
class Recipe:
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    supervised_steps: int = 16
    grpo_steps: int = 3
    group: int = 4
    supervised_rate: float = 2e-4
    grpo_rate: float = 1e-5
    max_answer_tokens: int = 16
    temperature: float = 1.5
    """A group whose answers all agree teaches nothing, and a supervised start makes them agree."""
    seed: int = 0


def train_language_model(environment: TextEnvironment, recipe: Recipe, out: Path) -> list[dict[str, Any]]:
    """Saves the model under `out`, and returns both trainers' logs."""
    try:
        import torch
        from datasets import Dataset
        from transformers import AutoModelForCausalLM, AutoTokenizer
        from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer
    except ImportError as error:
        raise BadInput(
            f"training a language model needs: pip install 'arm-harness[trl]' ({error})"
        ) from error
    try:
        tokenizer = AutoTokenizer.from_pretrained(recipe.model)
        model = AutoModelForCausalLM.from_pretrained(recipe.model, dtype=torch.float32, use_safetensors=True)
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot load the model {recipe.model}: {one_line(error, 200)}") from error

    def chat(question: str) -> list[dict[str, str]]:
        return [
            {"role": "system", "content": environment.instructions},
            {"role": "user", "content": question},
        ]

    def reward(completions: list[Any], question: list[int], trainer_state: Any, **_: Any) -> list[float]:
        progress = trainer_state.global_step / recipe.grpo_steps
        pairs = zip(question, completions, strict=True)
        return [environment.reward(index, said[-1]["content"], progress) for index, said in pairs]

    on_gpu = torch.cuda.is_available()
    common = {"output_dir": str(out), "seed": recipe.seed, "use_cpu": not on_gpu, "bf16": on_gpu}
    common |= {
        "logging_steps": 1,
        "save_strategy": "no",
        "report_to": "none",
        "gradient_checkpointing": on_gpu,
    }
    shown = [
        {"prompt": chat(question), "completion": [{"role": "assistant", "content": answer}]}
        for question, answer in environment.demonstrations()
    ]
    supervised = SFTTrainer(
        model,
        args=SFTConfig(
            max_steps=recipe.supervised_steps,
            learning_rate=recipe.supervised_rate,
            per_device_train_batch_size=1,
            **common,
        ),
        train_dataset=Dataset.from_list(shown),
        processing_class=tokenizer,
    )
    supervised.train()
    asked = [{"prompt": chat(text), "question": index} for index, text in enumerate(environment.questions)]
    grpo = GRPOTrainer(
        model,
        reward_funcs=reward,
        args=GRPOConfig(
            max_steps=recipe.grpo_steps,
            learning_rate=recipe.grpo_rate,
            per_device_train_batch_size=recipe.group,
            num_generations=recipe.group,
            max_completion_length=recipe.max_answer_tokens,
            temperature=recipe.temperature,
            loss_type="grpo",
            **common,
        ),
        train_dataset=Dataset.from_list(asked),
        processing_class=tokenizer,
    )
    grpo.train()
    grpo.save_model(str(out))
    return [*supervised.state.log_history, *grpo.state.log_history]
