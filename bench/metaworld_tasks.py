"""Chooses the benchmark's Meta-World tasks, looking only at `never` and `always` on development seeds.

After the three tuning tasks, the others are tried in the order of their names' SHA-256, which nobody chose.
A task is taken if its student alone solves 40% to 85% of the layouts.
"""

import hashlib

from arm_harness.benchmark.figures import student_share
from arm_harness.benchmark.plan import TUNING_ENVS
from arm_harness.rollouts.job import Job
from arm_harness.rollouts.pool import Pool
from arm_harness.settings.envs import EnvSettings
from arm_harness.settings.load import load_settings
from arm_harness.views.statistics import mean, total
from arm_harness.views.tables import Table
from arm_harness.worlds.envs.world import metaworld_tasks

TUNING = [env.removeprefix("metaworld:") for env in TUNING_ENVS]
TASKS = 10
SEEDS = range(100, 120)


def run(pool, task, review):
    flags = {"env": f"metaworld:{task}", "review": review, "frozen": True, "evidence.enabled": False}
    return [each.as_json() for each in pool.run([Job(load_settings(flags=flags), SEEDS)])[0].results]


def tried(pool, task):
    """Only a task that is taken gets figures for `always`."""
    row = {"task": task, "never": total(run(pool, task, "never"), "success")}
    if task not in TUNING and not 0.40 <= row["never"] / len(SEEDS) <= 0.85:
        return row
    reviewed = run(pool, task, "always")
    return row | {
        "always": total(reviewed, "success"),
        "its calls": mean(reviewed, "teacher_calls"),
        "its steps by the student %": student_share(reviewed),
    }


def main():
    others, rows = set(metaworld_tasks(EnvSettings())) - set(TUNING), []
    with Pool(workers=1) as pool:
        for task in [*TUNING, *sorted(others, key=lambda name: hashlib.sha256(name.encode()).hexdigest())]:
            rows.append(tried(pool, task))
            if sum("always" in row for row in rows) == TASKS:
                break
    print(Table(f"Solved of {len(SEEDS)}", rows))


if __name__ == "__main__":
    main()
