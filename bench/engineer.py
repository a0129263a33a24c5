"""Trains the built-in engineer with GRPO, against random search with the same number of rollouts.

Each method ends with one rule for each task, chosen on training seeds alone and then run on test seeds.
"""

import json
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import numpy as np
import typer

from arm_harness.cli.options import Ray, Workers
from arm_harness.evolve.grammar import render
from arm_harness.evolve.policy import policy_text
from arm_harness.evolve.scoring import CandidateScorer
from arm_harness.evolve.training import PatchProblem, train
from arm_harness.rollouts.pool import Pool
from arm_harness.settings.load import load_settings
from arm_harness.views.plots import Plot, Series
from arm_harness.views.tables import Table

METHODS = ("GRPO", "random search")


def main(
    tasks: str = "lift,insert",
    updates: Annotated[int, typer.Option(min=1)] = 12,
    runs: Annotated[int, typer.Option(min=1)] = 3,
    episodes: Annotated[int, typer.Option(min=1, max=4000, help="Training seeds, from 100.")] = 32,
    test_episodes: Annotated[int, typer.Option(min=1, help="Test seeds, from 21,000.")] = 40,
    out: Path = Path("runs/engineer"),
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    rows: list[dict[str, Any]] = []
    with Pool(workers, ray) as pool:
        problems = {}
        for task in tasks.split(","):
            settings = load_settings(None, {"task": task, "review": "never"})
            scorer = CandidateScorer(settings, pool, out / f"{Path(task).stem}.jsonl")
            problems[task] = PatchProblem(scorer, range(100, 100 + episodes))
        for run in range(runs):
            for method in METHODS:
                trained = train(list(problems.values()), updates, run, learn=method == "GRPO")
                picks = dict(zip(problems, trained.best, strict=True))
                tested = {
                    task: problems[task].rewards([render([rule])], range(21_000, 21_000 + test_episodes))[0]
                    for task, rule in picks.items()
                }
                rules = {task: str(rule) for task, rule in picks.items()}
                curve = {"rollouts": trained.rollouts, "rewards": trained.rewards}
                rows.append({"method": method, "run": run, "rules": rules, "test": tested, **curve})
                if method == "GRPO":
                    (out / f"weights-{run}.json").write_text(policy_text(trained.policy))
    (out / "results.json").write_text(json.dumps({"version": 1, "runs": rows}))
    print(Table("Each run, and its best rules on the test seeds", [figures(row) for row in rows]))
    curves = [curve_of(method, [row for row in rows if row["method"] == method]) for method in METHODS]
    plot = Plot(
        "engineer", "The mean of the runs, and their range", "rollouts", "reward of the rules drawn", curves
    )
    plot.draw(out / "engineer.png")


def figures(row):
    return {
        "method": row["method"],
        "second half's reward": fmean(row["rewards"][len(row["rewards"]) // 2 :]),
        **{f"gain on {task}, points": 100 * gain for task, gain in row["test"].items()},
        **row["rules"],
    }


def curve_of(method, runs):
    rewards = np.array([row["rewards"] for row in runs])
    spans = list(zip(rewards.min(axis=0), rewards.max(axis=0), strict=True))
    return Series(method, runs[0]["rollouts"], rewards.mean(axis=0).tolist(), spans=spans)


if __name__ == "__main__":
    typer.run(main)
