"""The headline: `learned` against `always` and against rivals with the same budget, on every task."""

from collections.abc import Mapping

from arm_harness.benchmark import tables
from arm_harness.benchmark.findings import Check, Findings, Plot, Row, Series, Table
from arm_harness.benchmark.lab import Episodes, Lab, Variant
from arm_harness.benchmark.modes import ALWAYS, FULL, NEVER, PLAIN
from arm_harness.benchmark.rivals import calibrated
from arm_harness.benchmark.stats import mean, percent, ratio, saving, success, success_gain, total
from arm_harness.benchmark.tables import by_task

DISTURB = 0.3
FAIR_BUDGET = 0.95
"""A rival that spent less than this share of our calls was not beaten at the same number of calls."""
REPEATED_LAYOUTS = 5


def schedule(lab: Lab) -> Findings:
    rivals = calibrated(lab, PLAIN, ("interval", "random", "gates"))
    runs = _measure(lab, "the plain schedule", {"never": NEVER, "always": ALWAYS, "plain": PLAIN, **rivals})
    ours, always = runs["plain"], runs["always"]
    checks = []
    for task, some in by_task(ours).items():
        alone, theirs = by_task(runs["never"])[task], by_task(always)[task]
        gain = success_gain(some, theirs)
        checks += [
            Check(f"{task}: the student alone solves, %", success(alone), 40, 85),
            Check(f"{task}: `always` solves, %", success(theirs), 92),
            Check(f"{task}: success against `always`, points", gain, -4 if task == "stack" else -5),
        ]
        if task == "stack":
            checks.append(Check("stack: calls saved, %", saving(some, theirs, "teacher_calls"), 35))
    checks += _against_always(ours, always, saved=40)
    checks += _against_rival(ours, runs["interval"], "interval") + _against_rival(
        ours, runs["random"], "random"
    )
    for name in ("interval", "random"):
        checks.append(Check(f"success against `{name}`, points", success_gain(ours, runs[name]), -2))
    checks += [
        Check("chunks that get a stage, %", percent(ours, "staged", "assessed"), 90),
        Check("of those, the teacher's stage, %", percent(ours, "staged_rightly", "staged"), 95),
        _repeats(lab, PLAIN, ours),
    ]
    text = (
        "`plain` is `learned` with reuse and background reviews off. `interval` and `random` are blind. "
        "`gates` has the forced reviews of `plain`, with a fixed gap in place of learned trust."
    )
    shown = [*_tables(runs, "plain", rivals), _stages(ours)]
    return Findings("The plain schedule", text, shown, checks, [_trade("schedule", runs)])


def full(lab: Lab) -> Findings:
    rivals = calibrated(lab, FULL, ("interval",))
    runs = _measure(lab, "learned in full", {"always": ALWAYS, "learned": FULL, **rivals})
    ours, always = runs["learned"], runs["always"]
    checks = [
        *_against_always(ours, always, saved=75),
        *_against_rival(ours, runs["interval"], "interval"),
        Check("robot time over that of `always`", ratio(ours, always, "robot_time_s"), most=1 / 3),
        _repeats(lab, FULL, ours),
    ]
    text = (
        "`learned` is the default: the schedule with guarded reuse and background reviews. A reuse that the "
        f"teacher would have refused counts as a missed fault. "
        f"An episode has {mean(ours, 'reuses'):.1f} reuses."
    )
    return Findings(
        "Learned, in full", text, _tables(runs, "learned", rivals), checks, [_trade("full", runs)]
    )


def disturbed(lab: Lab) -> Findings:
    from arm_harness.sim.mishap import is_disturbed

    plan, variants = lab.plan, {"always": ALWAYS, "plain": PLAIN, "learned": FULL}
    seeds = plan.seeds(plan.layouts)
    drawn = [seed for seed in seeds if is_disturbed(seed, DISTURB)]
    mishaps = {label: each.plus({"disturb": DISTURB, "shadow": False}) for label, each in variants.items()}
    struck = lab.measure("disturbed", mishaps, plan.tasks, drawn)
    # A seed that draws no mishap gives the headline's episode, bit for bit, so that is not run again.
    calm = lab.measure("undisturbed", variants, plan.tasks, [seed for seed in seeds if seed not in drawn])
    order = {task: index for index, task in enumerate(by_task(struck["always"] + calm["always"]))}
    runs = {
        label: sorted(struck[label] + calm[label], key=lambda each: (order[each["task"]], each["seed"]))
        for label in variants
    }
    always = runs["always"]
    text = (
        f"With `--disturb {DISTURB}`, on the same layouts and with the same experience. Under `always`, "
        f"a mishap struck {sum(bool(each['disturbance']) for each in always)} of {len(always)} episodes."
    )
    rows: list[Row] = [{"mode": name, **tables.savings(runs[name], always)} for name in ("plain", "learned")]
    checks = [
        Check(f"`{name}`: success against `always`, points", success_gain(runs[name], always), -5)
        for name in ("plain", "learned")
    ]
    shown = [tables.levels(runs, "Figures"), Table("Against `always`, pooled and paired", rows)]
    if drawn:
        pooled: list[Row] = [{"mode": label, **tables.figures(some)} for label, some in struck.items()]
        shown.append(Table("Only the episodes that drew a mishap, pooled", pooled))
    return Findings("Disturbed", text, shown, checks)


def learning(lab: Lab) -> Findings:
    plan = lab.plan
    learned = dict(zip(("plain", "learned"), lab.learn([PLAIN, FULL], plan.tasks), strict=True))
    seeds = range(plan.learning_episodes)
    runs = lab.measure("learning's baseline", {"always": ALWAYS}, plan.tasks, seeds)
    runs |= {
        label: [each for task in plan.tasks for each in known[task]["episodes"]]
        for label, known in learned.items()
    }
    numbers = [seed + 1.0 for seed in seeds]
    series = [
        Series(label, numbers, [mean(some[seed :: len(seeds)], "teacher_calls") for seed in seeds])
        for label, some in runs.items()
    ]
    plot = Plot("learning", "Learning from an empty store", "episode", "calls, mean of the tasks", series)
    text = f"Experience is learned on seeds 0 to {seeds[-1]}, from an empty store, and then frozen."
    return Findings("What learning costs", text, [tables.levels(runs, "The learning episodes")], [], [plot])


def _measure(lab: Lab, title: str, variants: Mapping[str, Variant]) -> dict[str, Episodes]:
    return lab.measure(title, variants, lab.plan.tasks, lab.plan.seeds(lab.plan.layouts))


def _against_always(ours: Episodes, always: Episodes, saved: float) -> list[Check]:
    return [
        Check("success against `always`, points", success_gain(ours, always), -3),
        Check("calls saved, %", saving(ours, always, "teacher_calls"), saved),
        Check("tokens saved, %", saving(ours, always, "tokens"), saved),
        Check("steps from the student, %", tables.student_share(ours), 70),
    ]


def _against_rival(ours: Episodes, theirs: Episodes, name: str) -> list[Check]:
    return [
        Check(f"missed faults over those of `{name}`", ratio(ours, theirs, "missed_faults"), most=0.5),
        Check(
            f"calls of `{name}` over ours, for that to be fair",
            ratio(theirs, ours, "teacher_calls"),
            FAIR_BUDGET,
        ),
    ]


def _repeats(lab: Lab, variant: Variant, episodes: Episodes) -> Check:
    seeds = lab.plan.seeds(min(REPEATED_LAYOUTS, lab.plan.layouts))
    again = lab.measure("repeating", {"": variant.plus({"shadow": False})}, lab.plan.tasks, seeds)[""]
    first = [each for each in episodes if each["seed"] in seeds]
    names = ("trajectory_sha256", "teacher_calls")
    same = sum(all(a[name] == b[name] for name in names) for a, b in zip(first, again, strict=True))
    return Check(
        f"of {len(again)} reruns without `--shadow`, with the same trajectory and calls", same, len(again)
    )


def _tables(runs: Mapping[str, Episodes], name: str, rivals: Mapping[str, Variant]) -> list[Table]:
    ours, reviewing = runs[name], {label: some for label, some in runs.items() if label != "never"}
    return [
        tables.levels(runs, "Figures"),
        tables.against_always(ours, runs["always"], name),
        Table(
            f"`{name}` against its rivals, paired. A ratio is ours over theirs",
            _rival_rows(runs, name, rivals),
        ),
        tables.breakdown(reviewing, "reviews", "reason", "Calls an episode by reason, pooled"),
        tables.breakdown(runs, "steps_by_source", "source", "Steps an episode by source, pooled"),
        tables.endings(runs),
    ]


def _rival_rows(runs: Mapping[str, Episodes], name: str, rivals: Mapping[str, Variant]) -> list[Row]:
    rows: list[Row] = []
    for kind, variant in rivals.items():
        modes = dict(zip(by_task(runs[kind]), variant.by_task.values(), strict=True))
        for task, theirs in tables.pooled_and_by_task(runs[kind]).items():
            ours = tables.pooled_and_by_task(runs[name])[task]
            rows.append({
                "rival": modes[task]["review"] if task in modes else kind,
                "task": task,
                "calls, ratio": ratio(ours, theirs, "teacher_calls"),
                "missed faults, ratio": ratio(ours, theirs, "missed_faults"),
                "runs of them, ratio": ratio(ours, theirs, "missed_fault_runs"),
                "success, points": success_gain(ours, theirs),
            })  # fmt: skip
    return rows


def _stages(episodes: Episodes) -> Table:
    rows: list[Row] = [
        {
            "task": task,
            "chunks": total(some, "assessed"),
            "got a stage %": percent(some, "staged", "assessed"),
            "of those, the teacher's %": percent(some, "staged_rightly", "staged"),
        }
        for task, some in tables.pooled_and_by_task(episodes).items()
    ]
    return Table("Stage recognition", rows)


def _trade(name: str, runs: Mapping[str, Episodes]) -> Plot:
    series = [
        Series(
            f"{label}, {success(some).value:.0f}% solved",
            [mean(some, "teacher_calls")],
            [mean(some, "missed_faults")],
        )
        for label, some in runs.items()
        if label != "never"
    ]
    return Plot(
        name, "What the calls buy, pooled", "calls an episode", "missed faults an episode", series, False
    )
