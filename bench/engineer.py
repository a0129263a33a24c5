"""Trains the built-in engineer with GRPO, against random search with the same number of rollouts.

Each method ends with one rule for each task, chosen on training seeds alone and then run on test seeds.
"""

import json
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import numpy as np
import typer
from matplotlib.figure import Figure

from arm_harness.cli.pool_options import Ray, Workers
from arm_harness.evolve.grammar import render
from arm_harness.evolve.policy import policy_text
from arm_harness.evolve.scoring import Scorer
from arm_harness.evolve.training import PatchProblem, train
from arm_harness.rollouts.pool import Pool
from arm_harness.settings.load import load_settings

METHODS = {"GRPO": "tab:blue", "random search": "tab:orange"}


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
            scorer = Scorer(settings, pool, out / f"{Path(task).stem}.jsonl")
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
                late = fmean(trained.rewards[updates // 2 :])
                print(f"{method} {run}: second half's reward {late:+.3f}, test {tested}, {rules}", flush=True)
    (out / "results.json").write_text(json.dumps({"version": 1, "runs": rows}))
    plot(rows).savefig(out / "engineer.png", dpi=100)


def plot(rows: list[dict[str, Any]]) -> Figure:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    curves, picks = figure.subplots(1, 2, width_ratios=(2, 1))
    for place, (method, colour) in enumerate(METHODS.items()):
        runs = [row for row in rows if row["method"] == method]
        for row in runs:
            curves.plot(row["rollouts"], row["rewards"], color=colour, alpha=0.3, linewidth=1)
        mean = np.mean([row["rewards"] for row in runs], axis=0)
        curves.plot(runs[0]["rollouts"], mean, color=colour, linewidth=2.5, label=method)
        points = [100 * fmean(row["test"].values()) for row in runs]
        picks.bar(method, fmean(points), color=colour, alpha=0.4)
        picks.scatter(place + np.linspace(-0.15, 0.15, len(points)), points, color=colour)
    curves.set(xlabel="rollouts", ylabel="mean reward of the rules drawn", title="Training seeds")
    curves.legend()
    picks.set(ylabel="gain in success, points", title="Each run's best rule, test seeds")
    return figure


if __name__ == "__main__":
    typer.run(main)
