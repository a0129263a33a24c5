"""The engineer's and the workspace's problems as text, and a language model's training on them with TRL."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, Protocol, get_args

from arm_harness.errors import BadInput, one_line
from arm_harness.evolve.grammar import SLOTS, Rule, render
from arm_harness.evolve.model_engineer import code_blocks
from arm_harness.evolve.policy import compose
from arm_harness.evolve.training import PatchProblem
from arm_harness.evolve.workspace.env import WorkspaceEnv, reward
from arm_harness.teacher.builtin.memory import Move, Situation, by_rule
from arm_harness.teacher.builtin.policy import SIGNS
from arm_harness.util.extras import require_extra
from arm_harness.util.grpo import Softmax
from arm_harness.util.rng import keyed_rng

BATCHES = 16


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
    require_extra("trl", "training a language model")
    import torch
    from datasets import Dataset
    from transformers import AutoModelForCausalLM, AutoTokenizer
    from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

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


class PatchText:
    """A question is a troubled episode's packet. An answer is a rule's four words, or a block of Python.

    The reward is the small engineer's, on a batch that holds that episode. `teacher` demonstrates.
    """

    instructions = "Mend the robot's fault with one rule of four words, one from each line.\n" + "\n".join(
        " ".join(slot) for slot in SLOTS
    )

    def __init__(self, problems: Sequence[PatchProblem], teacher: Softmax, seed: int = 0) -> None:
        self._teacher, self._rng = teacher, keyed_rng(seed, "patch text")
        self._batches = [(each, each.batch(self._rng)) for each in problems for _ in range(BATCHES)]
        self.questions: Sequence[str] = [str(each.play("", seeds)[0]) for each, seeds in self._batches]

    def demonstrations(self) -> list[tuple[str, str]]:
        return [
            (question, str(compose(self._teacher, problem.situation, self._rng)[0]))
            for question, (problem, _) in zip(self.questions, self._batches, strict=True)
        ]

    def reward(self, question: int, answer: str, progress: float) -> float:
        problem, seeds = self._batches[question]
        rule = Rule.parse(answer)
        patches = [render([rule])] if rule else code_blocks(answer)[:1]
        return problem.rewards(patches, seeds)[0] if patches else 0.0


class WorkspaceText:
    """A question is one decision of a teacher's transcript.

    The reward is that of the whole episode, in which the answer takes that decision and the teacher the rest.
    An answer that is not on offer counts as an invalid action, and the arm just acts.
    """

    instructions = (
        "You drive a robot arm and have a workspace. track stores where something is, commit records a "
        "subgoal, recall looks up a lesson, note proposes one, and act moves the arm. Answer with one word."
    )

    def __init__(self, env: WorkspaceEnv, seeds: Iterable[int]) -> None:
        self._env = env
        self._decisions = [
            (seed, index, situation, move)
            for seed in seeds
            for index, (situation, move) in enumerate(env.transcripts([seed]))
        ]
        self.questions: Sequence[str] = [_question(situation) for _, _, situation, _ in self._decisions]

    def demonstrations(self) -> list[tuple[str, str]]:
        return [(_question(situation), move) for _, _, situation, move in self._decisions]

    def reward(self, question: int, answer: str, progress: float) -> float:
        seed, index, situation, _ = self._decisions[question]
        moves = [each for each in get_args(Move) if each in ("act", *situation.offered)]
        move = next((each for each in moves if each == answer.strip().rstrip(".").lower()), None)
        turns = count()

        def choose(now: Situation) -> Move:
            return (move or "act") if next(turns) == index else by_rule(now)

        rollout = self._env.episode(seed, choose)
        if move is None:
            rollout = replace(rollout, invalid=rollout.invalid + 1)
        return reward(rollout, progress)


def _question(situation: Situation) -> str:
    signs = ", ".join(
        f"{sign.replace('_', ' ')}: {'yes' if getattr(situation, sign) else 'no'}" for sign in SIGNS
    )
    return f"{signs}. Answer with one of: {', '.join(('act', *situation.offered))}."
