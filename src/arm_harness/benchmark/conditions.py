"""The modes that learn, under other conditions: the stages' trust alone, mishaps, and an empty store."""

from arm_harness.benchmark import tables
from arm_harness.benchmark.findings import Check, Findings, Plot, Row, Series, Table
from arm_harness.benchmark.lab import Lab
from arm_harness.benchmark.modes import ALWAYS, LEARNED, PLAIN
from arm_harness.benchmark.rivals import calibrated
from arm_harness.benchmark.stats import mean, percent, ratio, saving, success_gain
from arm_harness.benchmark.tables import by_task

DISTURB = 0.3
EARLY_EPISODE = 10


def schedule(lab: Lab) -> Findings:
    plan = lab.plan
    rivals = calibrated(lab, PLAIN, ("interval", "random", "gates"), plan.tasks)
    variants = {"always": ALWAYS, "plain": PLAIN, **rivals}
    runs = lab.measure("the plain schedule", variants, plan.tasks, plan.seeds(plan.layouts))
    ours = runs["plain"]
    checks = [
        Check("success against `always`, points", success_gain(ours, runs["always"]), least=-3),
        Check("calls saved, %", saving(ours, runs["always"], "teacher_calls"), least=40),
        Check(
            "missed faults over those of `interval`", ratio(ours, runs["interval"], "missed_faults"), most=0.5
        ),
        Check("missed faults over those of `random`", ratio(ours, runs["random"], "missed_faults"), most=0.5),
        Check("chunks that get a stage, %", percent(ours, "staged", "assessed"), least=90),
        Check("of those, the teacher's stage, %", percent(ours, "staged_rightly", "staged"), least=95),
    ]
    text = (
        "`plain` decides by the stages' trust alone. Each rival is set to spend as many calls. `gates` has "
        "the forced reviews of `plain`, with a fixed gap in place of trust."
    )
    shown = [tables.levels(runs, "Figures"), tables.against(runs, "plain", "`plain` against each rival")]
    return Findings("The plain schedule", text, shown, checks)


def disturbed(lab: Lab) -> Findings:
    from arm_harness.worlds.sim.mishap import is_disturbed

    plan, variants = lab.plan, {"always": ALWAYS, "plain": PLAIN, "learned": LEARNED}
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
    """`always` is measured on the first episodes only, since it learns nothing."""
    plan = lab.plan
    seeds = range(plan.learning_episodes)
    early = seeds[:EARLY_EPISODE]
    always = lab.measure("learning's baseline", {"always": ALWAYS}, plan.tasks, early)["always"]
    learned = dict(zip(("plain", "learned"), lab.learn([PLAIN, LEARNED], plan.tasks), strict=True))
    runs = {
        label: [each for task in plan.tasks for each in known[task]["episodes"]]
        for label, known in learned.items()
    }
    series = [
        Series(
            label,
            [seed + 1.0 for seed in span],
            [mean(some[seed :: len(span)], "teacher_calls") for seed in span],
        )
        for label, some, span in [
            ("always", always, early),
            *((label, some, seeds) for label, some in runs.items()),
        ]
    ]
    ours, theirs = series[-1].ys[: len(early)], series[0].ys
    rows: list[Row] = [
        {"episodes": f"{len(early)} alone", "calls over those of `always`": ours[-1] / theirs[-1]},
        {"episodes": f"1 to {len(early)}", "calls over those of `always`": sum(ours) / sum(theirs)},
    ]
    checks = [
        Check(f"calls in episode {len(early)}, over those of `always`", ours[-1] / theirs[-1], most=0.5)
    ]
    plot = Plot("learning", "Learning from an empty store", "episode", "calls, mean of the tasks", series)
    text = f"Experience is learned on seeds 0 to {seeds[-1]}, from an empty store, and then frozen."
    shown = [tables.levels(runs, "The learning episodes"), Table("How soon `learned` saves", rows)]
    return Findings("What learning costs", text, shown, checks, [plot])
