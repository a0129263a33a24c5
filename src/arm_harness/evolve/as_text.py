"""The engineer's environment, for a language model."""

from collections.abc import Sequence

from arm_harness.evolve.grammar import SLOTS, Rule, render
from arm_harness.evolve.model_engineer import code_blocks
from arm_harness.evolve.policy import compose
from arm_harness.evolve.training import PatchProblem
from arm_harness.util.grpo import Softmax
from arm_harness.util.rng import keyed_rng

BATCHES = 16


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
