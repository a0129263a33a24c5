"""What the winners of `arm-harness evolve` save under `--review learned`, and what they let through.

    python bench/evolved.py FIRST_SEED TASK=FOLDER [TASK=FOLDER ...]

Each variant learns its own experience on seeds 0 to 29, as a new run would, and is then frozen.
"""

import sys
from collections import defaultdict
from pathlib import Path

from arm_harness.benchmark.document import markdown_table
from arm_harness.benchmark.stats import mean, percent, saving, success_gain, total
from arm_harness.rollouts.job import Job
from arm_harness.rollouts.pool import Pool
from arm_harness.settings.load import changed, load_settings

LEARNING = range(30)
LAYOUTS = 50
SEEDS_A_JOB = 10
DISTURB = 0.3


def variants(task, folder):
    flags, patch = {"task": task, "evidence.enabled": False}, {"patch": str(folder / "best.py")}
    return {
        "start": load_settings(None, flags),
        "patch alone": load_settings(None, flags | patch),
        "winner": load_settings(folder / "best.yaml", flags | patch),
    }


def measure(winners, first):
    """Episodes by mishap rate, variant and task."""
    named = {(name, task): each for task, at in winners for name, each in variants(task, Path(at)).items()}
    jobs, found = [], defaultdict(lambda: defaultdict(list))
    with Pool() as pool:
        learned = pool.run(Job(settings, LEARNING) for settings in named.values())
        for ((name, task), settings), batch in zip(named.items(), learned, strict=True):
            for disturb in (0.0,) if name == "patch alone" else (0.0, DISTURB):
                frozen = changed(settings, {"frozen": True, "shadow": True, "disturb": disturb})
                for seed in range(first, first + LAYOUTS, SEEDS_A_JOB):
                    job = Job(frozen, range(seed, seed + SEEDS_A_JOB), batch.experience)
                    jobs.append((found[disturb, name][task], job))
        for (episodes, _), batch in zip(jobs, pool.run(job for _, job in jobs), strict=True):
            episodes += [result.as_json() for result in batch.results]
    return {
        key: {**by_task, "pooled": [each for some in by_task.values() for each in some]}
        for key, by_task in found.items()
    }


def figures(ours, start):
    return {
        "solved": f"{total(ours, 'success')} of {len(ours)}",
        "points": success_gain(ours, start),
        "calls": f"{mean(ours, 'teacher_calls'):.2f}",
        "saved %": saving(ours, start, "teacher_calls"),
        "missed": total(ours, "missed_faults"),
        "irreversible": total(ours, "irreversible"),
        "student %": percent(ours, "steps_by_source.student", "steps"),
    }


def main():
    if len(sys.argv) < 3 or not sys.argv[1].isdigit() or not all("=" in each for each in sys.argv[2:]):
        sys.exit(__doc__)
    found = measure([each.split("=", 1) for each in sys.argv[2:]], int(sys.argv[1]))
    rows = [
        {"disturb": str(disturb), "variant": name, "task": task}
        | figures(ours, found[disturb, "start"][task])
        for (disturb, name), by_task in found.items()
        for task, ours in by_task.items()
    ]
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
