"""The teacher drives the arm itself: by single moves and by programs, beside the student loop."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

from arm_harness.benchmark import figures
from arm_harness.benchmark.findings import Check, Findings
from arm_harness.benchmark.lab import Lab, Variant
from arm_harness.benchmark.ledger import job_key
from arm_harness.benchmark.rivals import ALWAYS, LEARNED
from arm_harness.programs.frozen import FILE_NAME
from arm_harness.replay.programs import replay_programs
from arm_harness.rollouts.job import Job
from arm_harness.run import run_episodes
from arm_harness.settings.load import changed
from arm_harness.settings.schema import Settings
from arm_harness.views.statistics import mean, ratio, success, success_gain
from arm_harness.views.tables import Row, Table

DRIVEN_TASKS = ("lift", "stack")
HIDDEN_TASK = "hidden"
WORKSPACE_PARTS = ("belief", "progress", "experience")
WORKSPACE_CALLS = ("track", "commit", "recall", "note")


def driving(lab: Lab) -> Findings:
    plan = lab.plan
    tasks = [task for task in plan.tasks if task in DRIVEN_TASKS] or [plan.study_task]
    variants = {"student, always": ALWAYS, "student, learned": LEARNED}
    variants |= {way: Variant({"drive": way}) for way in ("tools", "programs", "both")}
    runs = lab.measure("driving", variants, tasks, plan.seeds)
    tools, programs = figures.split(runs["tools"], "task"), figures.split(runs["programs"], "task")
    checks = []
    for task in tasks:
        calls = ratio(programs[task], tools[task], "teacher_calls")
        checks += [
            Check(f"{task}: `tools` solves, %", success(tools[task]), 90),
            Check(f"{task}: `programs` solves, %", success(programs[task]), 90),
            Check(f"{task}: calls of `programs` over those of `tools`", calls, most=0.5),
        ]
    replays = [same for same in _replays(lab, tasks) if same is not None]
    claim = f"of {len(replays)} frozen programs, replay bit for bit with no call"
    checks.append(Check(claim, sum(replays), max(len(replays), 1)))
    text = (
        f"On {plan.layouts} layouts a task. `tools` is a call for each move and `programs` a "
        "program for each call. The built-in teacher delegates nothing to the student, so neither do the "
        "frozen programs that are replayed here."
    )
    return Findings(
        "The teacher drives",
        text,
        [figures.levels(runs, "Figures", "who drives"), figures.by_task(runs)],
        checks,
    )


def freeze_and_replay(settings: Settings) -> list[bool | None]:
    """For each episode, whether its programs replay identically, or None if it was no clean success."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = {"store": folder, "out": folder, "evidence.enabled": True}
        results = list(run_episodes(changed(settings, scratch)))
        files = [Path(result.dir, FILE_NAME) for result in results]
        quiet = {"store": folder, "evidence.enabled": False}
        reruns = [replay_programs(file, quiet) if file.exists() else None for file in files]
    return [
        each.is_replay and each.identical and not each.result.teacher_calls if each else None
        for each in reruns
    ]


def _replays(lab: Lab, tasks: Sequence[str]) -> list[bool | None]:
    plan = lab.plan
    episodes = {"seed": plan.first_seed, "episodes": math.ceil(plan.layouts / len(tasks))}
    each = [lab.settings(task, {"drive": "programs", "frozen": True, **episodes}) for task in tasks]
    key = "replays/" + "".join(job_key(Job(settings, ())) for settings in each)
    if lab.ledger.get(key) is None:
        lab.progress("replaying frozen programs", 0, 1)
        found = lab.pool.map(freeze_and_replay, each)
        lab.ledger.put(key, [same for some in found for same in some])
        lab.progress("replaying frozen programs", 1, 1)
    return list(lab.ledger.get(key))


def workspace(lab: Lab) -> Findings:
    plan, whole = lab.plan, Variant({"drive": "tools"}, {"drive": "tools"})
    off = {part: [part] for part in WORKSPACE_PARTS} | {"all three": list(WORKSPACE_PARTS)}
    variants = {"nothing": whole} | {
        label: whole.relearned({f"workspace.{part}": False for part in parts}) for label, parts in off.items()
    }
    runs = lab.measure("the workspace", variants, [HIDDEN_TASK], plan.seeds)
    rows: list[Row] = [
        {
            "switched off": label,
            "success %": success(some),
            "success, points": success_gain(some, runs["nothing"]) if label != "nothing" else "",
            "calls": mean(some, "teacher_calls"),
            **{name: mean(some, f"reviews.{name}") for name in WORKSPACE_CALLS},
            "tokens": round(mean(some, "tokens")),
        }
        for label, some in runs.items()
    ]
    text = (
        f"On {plan.layouts} layouts of `{HIDDEN_TASK}`, in which the target is seen and then covered, "
        "with `--drive tools`. It is pooled with no other task. A rule-based teacher can show that a part "
        "carries what the task needs, and what using it costs. It cannot show that Progress or Experience "
        "helps a language model to reason: its rules find their subgoal from the images."
    )
    return Findings("The workspace", text, [Table("Each part switched off, also while learning", rows)])
