"""Chooses the benchmark's Meta-World tasks, looking only at `never` and `always` on development seeds.

After the three tuning tasks, the others are tried in the order of their names' SHA-256, which nobody chose.
A task is taken if its student alone solves 40% to 85% of the layouts.
"""

import hashlib

from arm_harness.harness.events import Result
from arm_harness.rollouts.job import Job
from arm_harness.rollouts.pool import Pool
from arm_harness.settings.envs import EnvSettings
from arm_harness.settings.load import load_settings
from arm_harness.worlds.envs.world import metaworld_tasks

TUNING = ("drawer-open", "pick-place", "peg-insert-side")
OTHERS = 7
SEEDS = range(100, 120)


def run(pool: Pool, task: str, review: str) -> tuple[Result, ...]:
    flags = {"env": f"metaworld:{task}", "review": review, "frozen": True, "evidence.enabled": False}
    return pool.run([Job(load_settings(flags=flags), SEEDS)])[0].results


def solved(results: tuple[Result, ...]) -> int:
    return sum(1 for each in results if each.success)


def qualifies(pool: Pool, task: str) -> bool:
    """Prints the task's row."""
    alone = solved(run(pool, task, "never"))
    if task not in TUNING and not 0.40 <= alone / len(SEEDS) <= 0.85:
        print(f"| {task} | {alone} | | | |", flush=True)
        return False
    reviewed = run(pool, task, "always")
    student_steps = sum(each.as_json()["steps_by_source"]["student"] for each in reviewed)
    share = student_steps / sum(each.steps for each in reviewed)
    calls = sum(each.teacher_calls for each in reviewed) / len(SEEDS)
    print(f"| {task} | {alone} | {solved(reviewed)} | {calls:.1f} | {share:.0%} |", flush=True)
    return True


def main() -> None:
    others = set(metaworld_tasks(EnvSettings())) - set(TUNING)
    print(f"| task | `never`, of {len(SEEDS)} | `always` | its calls | its steps by the student |")
    print("|---|---|---|---|---|")
    taken: list[str] = []
    with Pool(workers=1) as pool:
        for task in TUNING:
            qualifies(pool, task)
        for task in sorted(others, key=lambda name: hashlib.sha256(name.encode()).hexdigest()):
            if len(taken) < OTHERS and qualifies(pool, task):
                taken.append(task)
    print("\ntaken:", ", ".join(taken))


if __name__ == "__main__":
    main()
