"""What the winners of `arm-harness evolve` save under `--review learned`, and what they let through.

    python bench/evolved.py FIRST_SEED TASK=FOLDER [TASK=FOLDER ...]

Each variant learns its own experience, as a new run would, and is then frozen.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from arm_harness.benchmark import figures
from arm_harness.benchmark.lab import Lab
from arm_harness.benchmark.plan import Plan
from arm_harness.benchmark.rivals import LEARNED
from arm_harness.rollouts.pool import Pool
from arm_harness.settings.load import flatten, load_settings


def changes(folder):
    best = load_settings(Path(folder, "best.yaml"), {"patch": f"{folder}/best.py"})
    return flatten(best.model_dump(exclude_defaults=True, exclude={"task", "review", "shadow", "evidence"}))


def main(first_seed, *pairs):
    winners = {task: changes(folder) for task, folder in (each.split("=", 1) for each in pairs)}
    variants = {
        "start": LEARNED,
        "patch alone": replace(
            LEARNED, by_task={task: {"patch": won["patch"]} for task, won in winners.items()}
        ),
        "winner": replace(LEARNED, by_task=winners),
    }
    with Pool() as pool, tempfile.TemporaryDirectory() as folder:
        lab = Lab(Plan(first_seed=int(first_seed)), load_settings(), pool, Path(folder))
        for disturb in (0.0, 0.3):
            struck = {label: each.plus({"disturb": disturb}) for label, each in variants.items()}
            runs = lab.measure("", struck, list(winners), lab.plan.seeds)
            levels = figures.levels(runs, f"With --disturb {disturb}")
            print(levels, figures.against(runs, "winner"), figures.by_task(runs), "", sep="\n\n")


if __name__ == "__main__":
    if len(sys.argv) < 3 or not sys.argv[1].isdigit() or not all("=" in each for each in sys.argv[2:]):
        sys.exit(__doc__)
    main(*sys.argv[1:])
