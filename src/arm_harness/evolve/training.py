"""Trains the built-in engineer with GRPO. With no updates, the same loop is random search."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from arm_harness.errors import BadInput
from arm_harness.evolve.candidate import Candidate
from arm_harness.evolve.grammar import Rule, render
from arm_harness.evolve.packets import Packet, troubled
from arm_harness.evolve.policy import FailureSummary, compose, load_policy
from arm_harness.evolve.scoring import CandidateScorer, Trial, gain
from arm_harness.util.grpo import ChoiceTrace, Grpo, Softmax
from arm_harness.util.rng import keyed_rng

GROUP = 6
BATCH = 4
RATE = 0.04
DOUBT = 2
"""A rule's score counts this many rewards of zero besides its own, so that one lucky batch wins nothing."""


class PatchProblem:
    """One task's training seeds, as the unpatched student fared on them."""

    def __init__(self, scorer: CandidateScorer, seeds: Sequence[int]) -> None:
        self.scorer = scorer
        self.packets = self.play("", seeds)
        self.situation = FailureSummary.of(self.packets)
        if not troubled(self.packets):
            raise BadInput(
                f"nothing goes wrong in {scorer.setup.task.name} on these seeds; give more of them"
            )

    def play(self, patch: str, seeds: Sequence[int]) -> list[Packet]:
        return self.scorer.run([Trial(Candidate(patch=patch), self.scorer.settings.review)], seeds)[0]

    def batch(self, rng: np.random.Generator) -> list[int]:
        """Half troubled seeds and half others, so that both mending and harm show."""
        bad = [each.seed for each in troubled(self.packets)]
        good = [each.seed for each in self.packets if each.seed not in bad]
        drawn = rng.permutation(good)[: BATCH // 2].tolist()
        return [int(seed) for seed in [*rng.permutation(bad)[: BATCH - len(drawn)], *drawn]]

    def rewards(self, patches: Sequence[str], seeds: Sequence[int]) -> list[float]:
        """Each patched batch's mean reward less the unpatched one's. An invalid patch scores zero."""
        settings, unpatched = self.scorer.settings, self.play("", seeds)
        valid = [each for each in dict.fromkeys(patches) if not self.scorer.problem(Candidate(patch=each))]
        batches = self.scorer.run([Trial(Candidate(patch=each), settings.review) for each in valid], seeds)
        gains = {
            each: gain(batch, unpatched, settings.evolve) for each, batch in zip(valid, batches, strict=True)
        }
        return [gains.get(each, 0.0) for each in patches]


@dataclass
class Training:
    """After each update: the rollouts asked for so far, cached or not, and the mean reward of its rules."""

    policy: Softmax
    rollouts: list[int] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    best: list[Rule] = field(default_factory=list)
    """For each problem, the rule that scored best."""


def train(problems: Sequence[PatchProblem], updates: int, seed: int, *, learn: bool = True) -> Training:
    training = Training(load_policy("uniform"))
    trainer, rollouts = Grpo(training.policy, RATE), 0
    earned: list[dict[Rule, list[float]]] = [defaultdict(list) for _ in problems]
    for update in range(updates):
        batch_rng, rng = keyed_rng(seed, "batch", update), keyed_rng(seed, "rules", update)
        groups = []
        for problem, record in zip(problems, earned, strict=True):
            seeds = problem.batch(batch_rng)
            drawn = [compose(training.policy, problem.situation, rng) for _ in range(GROUP)]
            rewards = problem.rewards([render([rule]) for rule, _ in drawn], seeds)
            groups.append(
                [ChoiceTrace(choices, reward) for (_, choices), reward in zip(drawn, rewards, strict=True)]
            )
            for rule, reward in dict(zip((rule for rule, _ in drawn), rewards, strict=True)).items():
                record[rule].append(reward)
            rollouts += GROUP * len(seeds)
        if learn:
            trainer.update(groups)
        training.rollouts.append(rollouts)
        training.rewards.append(float(np.mean([trace.reward for group in groups for trace in group])))
    training.best = [_best(record) for record in earned]
    return training


def _best(record: dict[Rule, list[float]]) -> Rule:
    return max(record, key=lambda rule: sum(record[rule]) / (len(record[rule]) + DOUBT))
