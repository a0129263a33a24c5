"""The workspace policy's environment, for a language model."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from typing import get_args

from arm_harness.evolve.workspace.env import WorkspaceEnv, describe, reward
from arm_harness.teacher.builtin.memory import Move, Situation, by_rule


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
        self.questions: Sequence[str] = [describe(situation) for _, _, situation, _ in self._decisions]

    def demonstrations(self) -> list[tuple[str, str]]:
        return [(describe(situation), move) for _, _, situation, move in self._decisions]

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
