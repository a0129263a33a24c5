"""`learned` against every rival, in each world: our tasks, the carrying task, and foreign simulators."""

import math
from collections.abc import Mapping, Sequence

from arm_harness.benchmark import tables
from arm_harness.benchmark.findings import Check, Findings, Plot, Row, Series, Table
from arm_harness.benchmark.lab import Episodes, Lab, Variant
from arm_harness.benchmark.modes import ALWAYS, BLIND, GRIP, LEARNED, NEVER, PLAIN, replanning
from arm_harness.benchmark.plan import CARRYING_TASK, TUNING_ENVS
from arm_harness.benchmark.rivals import calibrated
from arm_harness.benchmark.stats import column, mean, percent, ratio, saving, success, success_gain
from arm_harness.settings.review import FITTED_CAP

Runs = dict[str, Episodes]

SHORT_CHUNK, SHORT_FOREIGN_CHUNK = 5, 3
FAIR_BUDGET = 0.95
"""A rival that spent less than this share of our calls was not beaten at the same number of calls."""
FEW_REFUSALS_PERCENT = 12
CURVE_EPISODES = 80
"""At most about this many lie behind each point of a curve."""
THRESHOLDS = (0.1, 0.7)
"""With the default, these are the points of our curve."""


def ours(lab: Lab) -> Findings:
    plan = lab.plan
    variants = _variants(lab, plan.tasks, SHORT_CHUNK)
    runs = lab.measure("our tasks", variants, plan.tasks, plan.seeds(plan.layouts))
    learned, grip = runs["learned"], runs["grip"]
    checks = [
        Check("calls over those of `grip`", ratio(learned, grip, "teacher_calls"), most=1),
        Check("missed faults over those of `grip`", ratio(learned, grip, "missed_faults"), most=0.5),
        Check("success against `grip`, points", success_gain(learned, grip), least=-1),
        Check("calls saved, %", saving(learned, runs["always"], "teacher_calls"), least=75),
        *_conditions(lab, runs),
    ]
    text = f"These tasks tuned the defaults. Each has {plan.layouts} layouts."
    curve = _curve(lab, "full", variants, plan.tasks)
    return Findings("Our own tasks", text, _tables(runs), checks, [curve])


def carrying(lab: Lab) -> Findings:
    plan, tasks = lab.plan, [CARRYING_TASK]
    variants = _variants(lab, tasks, SHORT_CHUNK)
    runs = lab.measure(CARRYING_TASK, variants, tasks, plan.seeds(plan.layouts))
    checks = [
        Check("success against `grip`, points", success_gain(runs["learned"], runs["grip"]), least=10),
        Check("calls saved, %", saving(runs["learned"], runs["always"], "teacher_calls"), least=60),
        *_conditions(lab, runs),
    ]
    text = (
        f"In `{CARRYING_TASK}` the faults lie between the changes of the gripper, and a toppled bottle stays "
        f"down. It tuned nothing, and has {plan.layouts} layouts."
    )
    curve = _curve(lab, CARRYING_TASK, variants, tasks)
    return Findings("Faults away from the gripper", text, _tables(runs), checks, [curve])


def foreign(lab: Lab) -> Findings:
    plan = lab.plan
    variants = _variants(lab, plan.envs, SHORT_FOREIGN_CHUNK)
    if not all(env.startswith("metaworld:") for env in plan.envs):
        # Nothing says which of their columns is the gripper.
        del variants["grip"]
    runs = lab.measure("foreign worlds", variants, plan.envs, plan.seeds(plan.side_layouts))
    learned, always = runs["learned"], runs["always"]
    checks = [
        Check("success against `always`, points", success_gain(learned, always), least=-3),
        Check(
            "missed faults over those of `interval`",
            ratio(learned, runs["interval"], "missed_faults"),
            most=1 / 3,
        ),
        *_conditions(lab, runs),
    ]
    rows: list[Row] = []
    for task, some in tables.by_task(learned).items():
        theirs = tables.by_task(always)[task]
        refused = percent(theirs, "faults_found", "teacher_calls")
        saved = saving(some, theirs, "teacher_calls")
        rows.append({"task": task, "refused under `always` %": refused, "calls saved %": saved})
        checks.append(
            Check(f"{task}: calls saved, %", saved, least=60 if refused <= FEW_REFUSALS_PERCENT else 25)
        )
    text = (
        f"Each of {len(plan.envs)} tasks has {plan.side_layouts} layouts. Meta-World's teacher is its "
        "scripted expert, which is **privileged**: it reads the simulator's state."
    )
    shown = [*_by_tuning(runs), Table("How much there is to skip", rows), *_tables(runs)]
    return Findings("Foreign worlds", text, shown, checks, [_curve(lab, "foreign", variants, plan.envs)])


def _variants(lab: Lab, tasks: Sequence[str], short_chunk: int) -> dict[str, Variant]:
    return {
        "never": NEVER,
        f"never, chunks of {short_chunk}": replanning(short_chunk),
        "always": ALWAYS,
        "learned": LEARNED,
        "grip": GRIP,
        "plain": PLAIN,
        **calibrated(lab, LEARNED, ["interval"], tasks),
    }


def _conditions(lab: Lab, runs: Runs) -> list[Check]:
    learned = runs["learned"]
    longest = float(column(learned, "longest_unseen_steps").max())
    return [
        Check("steps from the student, %", tables.student_share(learned), least=70),
        Check(
            "longest stretch unseen, steps", longest, most=lab.base.gates.max_unreviewed_steps or FITTED_CAP
        ),
        Check(
            "calls of `interval` over ours",
            ratio(runs["interval"], learned, "teacher_calls"),
            least=FAIR_BUDGET,
        ),
    ]


def _tables(runs: Runs) -> list[Table]:
    reviewing = {label: some for label, some in runs.items() if not label.startswith("never")}
    return [
        tables.levels(runs, "Figures"),
        tables.against(runs, "learned", "`learned` against each rival, pooled and paired"),
        tables.breakdown(reviewing, "reviews", "reason", "Calls an episode by reason, pooled"),
    ]


def _by_tuning(runs: Runs) -> list[Table]:
    tuned = {env.partition(":")[2] for env in TUNING_ENVS}
    shown = []
    for caption, wanted in (
        ("The tasks that tuned nothing", False),
        ("The tasks that tuned the defaults", True),
    ):
        part = {
            label: [each for each in some if (each["task"] in tuned) == wanted]
            for label, some in runs.items()
        }
        if part["learned"]:
            rows: list[Row] = [{"mode": label, **tables.figures(some)} for label, some in part.items()]
            shown += [
                Table(f"{caption}, pooled", rows),
                tables.against(part, "learned", "`learned` against each rival there"),
            ]
    return shown


def _curve(lab: Lab, name: str, variants: Mapping[str, Variant], tasks: Sequence[str]) -> Plot:
    """Every point is from the same few layouts. Ours share the experience that the default learned."""
    families = {
        "learned": [LEARNED, *(LEARNED.plus({"risk.threshold": each}) for each in THRESHOLDS)],
        "interval": [variants["interval"], BLIND.plus({"review": "interval:2"})],
        "random": [BLIND.plus({"review": f"random:{share}"}) for share in (0.15, 0.5)],
        "gates": [PLAIN.plus({"review": f"gates:{gap}"}) for gap in (2, 1000)],
    } | {label: [variants[label]] for label in ("plain", "grip", "always") if label in variants}
    seeds = lab.plan.seeds(min(lab.plan.curve_layouts, math.ceil(CURVE_EPISODES / len(tasks))))
    points = {
        f"{label} {index}": each for label, family in families.items() for index, each in enumerate(family)
    }
    runs = lab.measure("the curves", points, tasks, seeds)
    series = []
    for label, family in families.items():
        measured = sorted((runs[f"{label} {index}"] for index in range(len(family))), key=_calls)
        series.append(
            Series(
                label=label,
                xs=[_calls(some) for some in measured],
                ys=[mean(some, "missed_faults") for some in measured],
                notes=[f"{success(some).value:.0f}%" for some in measured]
                if label in ("learned", "grip")
                else [],
            )
        )
    title = f"Missed faults against calls, {len(seeds)} layouts a task (% solved)"
    return Plot(name, title, x_label="calls an episode", y_label="missed faults an episode", series=series)


def _calls(episodes: Episodes) -> float:
    return mean(episodes, "teacher_calls")
