"""Trains the workspace policy: supervised on the teacher's transcripts, then with GRPO."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from arm_harness.evolve.workspace.env import Rollout, WorkspaceEnv, reward
from arm_harness.teacher.builtin.memory import Chooser, Move, Situation, by_rule
from arm_harness.teacher.builtin.policy import MOVES, WorkspacePolicy, as_choice
from arm_harness.util.files import write_whole
from arm_harness.util.grpo import ChoiceTrace, Grpo, SampledChoice, Softmax, imitate
from arm_harness.util.rng import keyed_rng

RESULTS_VERSION = 1
TRAINING_LAYOUTS = range(100, 124)
FIRST_TEST_LAYOUT = 17_000
TRAINING_SEEDS = 3
TRANSCRIPTS = 8
SUPERVISED_STEPS = 60
"""Few, so that the start still explores: a group whose rollouts are all alike teaches nothing."""
GROUPS, GROUP_SIZE = 2, 8


@dataclass(frozen=True)
class PolicyScore:
    """Means over episodes. The reward has no bonus for variety in it, so that iterations compare."""

    success: float
    operations: float
    calls: float
    reward: float

    @staticmethod
    def of(rollouts: Sequence[Rollout]) -> "PolicyScore":
        return PolicyScore(
            success=len([each for each in rollouts if each.success]) / len(rollouts),
            operations=fmean(len(each.operations) for each in rollouts),
            calls=fmean(each.calls for each in rollouts),
            reward=fmean(reward(each, progress=1.0) for each in rollouts),
        )


@dataclass(frozen=True)
class WorkspaceTraining:
    supervised: WorkspacePolicy
    trained: WorkspacePolicy
    curve: tuple[PolicyScore, ...]


def train_policy(
    env: WorkspaceEnv, seed: int, iterations: int, layouts: Sequence[int] = TRAINING_LAYOUTS
) -> WorkspaceTraining:
    rng, policy = keyed_rng(seed, "workspace policy"), WorkspacePolicy()
    shown = env.transcripts(rng.choice(layouts, TRANSCRIPTS).tolist())
    imitate(policy.softmax, [as_choice(*decision) for decision in shown], SUPERVISED_STEPS)
    supervised, optimiser = WorkspacePolicy(Softmax(policy.softmax.weights)), Grpo(policy.softmax)
    curve = []
    for iteration in range(iterations):
        progress = iteration / max(iterations - 1, 1)
        groups = [
            [_sample(env, layout, policy, rng) for _ in range(GROUP_SIZE)]
            for layout in rng.choice(layouts, GROUPS).tolist()
        ]
        optimiser.update(
            [[ChoiceTrace(made, reward(each, progress)) for each, made in group] for group in groups]
        )
        curve.append(PolicyScore.of([each for group in groups for each, _ in group]))
    return WorkspaceTraining(supervised, policy, tuple(curve))


def evaluate(env: WorkspaceEnv, choose: Chooser, layouts: Sequence[int]) -> PolicyScore:
    return PolicyScore.of([env.episode(layout, choose) for layout in layouts])


def run_study(
    env: WorkspaceEnv, out: Path, iterations: int, tests: int, report: Callable[[str], None]
) -> None:
    """Writes each seed's policy, results.json and curves.png, and reports a table line by line."""
    layouts = range(FIRST_TEST_LAYOUT, FIRST_TEST_LAYOUT + tests)
    scores: dict[str, PolicyScore] = {}

    def measure(name: str, choose: Chooser) -> None:
        score = scores[name] = evaluate(env, choose, layouts)
        solved = f"{round(score.success * len(layouts))}/{len(layouts)}"
        report(f"{name:24}{solved:>8}{score.operations:12.2f}{score.calls:8.2f}{score.reward:8.2f}")

    report(f"{'policy':24}{'solved':>8}{'operations':>12}{'calls':>8}{'reward':>8}")
    measure("no workspace", lambda _: "act")
    measure("recall alone", _recall_alone)
    measure("the teacher's rule", by_rule)
    curves = []
    for seed in range(TRAINING_SEEDS):
        training = train_policy(env, seed, iterations)
        training.trained.save(out / f"policy-{seed}.json")
        measure(f"seed {seed}, supervised", training.supervised)
        measure(f"seed {seed}, after GRPO", training.trained)
        curves.append(training.curve)
    results = {
        "version": RESULTS_VERSION,
        "test_seeds": list(layouts),
        "scores": {name: asdict(score) for name, score in scores.items()},
        "curves": [[asdict(score) for score in curve] for curve in curves],
    }
    write_whole(out / "results.json", json.dumps(results) + "\n")
    _plot(curves, out / "curves.png")


def _recall_alone(situation: Situation) -> Move:
    """With no Belief, the best that Experience can do: go to where the pad usually is."""
    return "recall" if "recall" in situation.offered and not situation.recalled else "act"


def _sample(
    env: WorkspaceEnv, layout: int, policy: WorkspacePolicy, rng: np.random.Generator
) -> tuple[Rollout, tuple[SampledChoice, ...]]:
    choices: list[SampledChoice] = []

    def choose(situation: Situation) -> Move:
        choices.append(policy.choose(situation, rng))
        return MOVES[choices[-1].action]

    return env.episode(layout, choose), tuple(choices)


def _plot(curves: Sequence[Sequence[PolicyScore]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3), layout="constrained")
    titles = {
        "operations": "workspace operations",
        "success": "success",
        "reward": "reward, without the bonus",
    }
    for axes, (name, title) in zip(figure.subplots(1, 3), titles.items(), strict=True):
        for seed, curve in enumerate(curves):
            axes.plot([getattr(score, name) for score in curve], linewidth=1, label=f"seed {seed}")
        axes.set(title=title, xlabel="GRPO iteration")
        axes.set_ylim(bottom=0)
    figure.axes[0].legend(frameon=False)
    figure.suptitle(f"Means over each iteration's {GROUPS * GROUP_SIZE} sampled episodes", fontsize=10)
    figure.savefig(path, dpi=90)
