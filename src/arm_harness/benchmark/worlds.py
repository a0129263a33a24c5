"""`learned` against every rival, in each world: our tasks, the carrying task, and foreign simulators."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from arm_harness.benchmark import figures
from arm_harness.benchmark.figures import split
from arm_harness.benchmark.findings import Check, Findings
from arm_harness.benchmark.lab import Lab, Runs, Variant
from arm_harness.benchmark.plan import CARRYING_TASK, TUNING_ENVS
from arm_harness.benchmark.rivals import ALWAYS, LEARNED, interval, margins, rivals
from arm_harness.views.plots import Plot, Series
from arm_harness.views.statistics import Episodes, mean, ratio, success, success_gain
from arm_harness.views.tables import Row, Table

SHORT_CHUNK, SHORT_FOREIGN_CHUNK = 5, 3
FAIR_BUDGET = 0.95
"""A rival that spent less than this share of our calls was not beaten at the same number of calls."""
CALLS = "teacher_calls"


def ours(lab: Lab) -> Findings:
    world = WorldRuns(lab, lab.plan.tasks, rivals(SHORT_CHUNK))
    checks = [
        Check("solved, %", success(world.learned), least=99),
        Check("calls an episode", mean(world.learned, CALLS), most=5),
        Check("steps from the student, %", figures.student_share(world.learned), least=70),
    ]
    return world.findings("full", "Our own tasks", "These tasks tuned the defaults.", checks)


def carrying(lab: Lab) -> Findings:
    world = WorldRuns(lab, [CARRYING_TASK], rivals(SHORT_CHUNK))
    learned, always = world.learned, world.runs["always"]
    worst = min(
        (success_gain(some, always) for some in split(learned, "store").values()), key=lambda x: x.value
    )
    # On the very layouts that it learned on, so that their luck cancels.
    seeds = [each["seed"] for each in world.learning["learned"]]
    watched = lab.measure("`always` on the learning layouts", {"": ALWAYS}, [CARRYING_TASK], seeds)[""]
    checks = [
        Check("success against `always`, points", success_gain(learned, always), least=-3),
        Check("the same for the worst store", worst, least=-7),
        Check("the same while learning", success_gain(world.learning["learned"], watched), least=-5),
        Check("calls an episode", mean(learned, CALLS), most=7),
        Check("steps from the student, %", figures.student_share(learned), least=70),
    ]
    text = f"In `{CARRYING_TASK}` the faults lie between the changes of the gripper, and cannot be undone."
    return world.findings(CARRYING_TASK, "Faults away from the gripper", text, checks)


def foreign(lab: Lab) -> Findings:
    envs, others = lab.plan.envs, rivals(SHORT_FOREIGN_CHUNK)
    if not all(env.startswith("metaworld:") for env in envs):
        del others["grip"]  # Nothing says which of their columns is the gripper.
    world = WorldRuns(lab, envs, others)
    tuned = {env.partition(":")[2] for env in TUNING_ENVS}
    untuned = {
        label: [each for each in some if each["task"] not in tuned] for label, some in world.runs.items()
    }
    parts, tables = {"": world.runs}, []
    if 0 < len(untuned["learned"]) < len(world.learned):
        parts["on the tasks that tuned nothing, "] = untuned
        tables = [
            figures.levels(untuned, "The tasks that tuned nothing"),
            figures.against(untuned, "learned"),
        ]
    checks = []
    for where, runs in parts.items():
        checks += [
            Check(
                f"{where}success against `always`, points", success_gain(runs["learned"], runs["always"]), -2
            ),
            Check(f"{where}calls an episode", mean(runs["learned"], CALLS), most=4.5),
        ]
    least = figures.student_share(world.runs["always"])
    checks.append(Check("steps from the student, %", figures.student_share(world.learned), least))
    text = (
        "Meta-World's teacher is its scripted expert, which is **privileged**: it reads the simulator's "
        "state. It is sent no pictures, so its tokens and dollars are those of the text alone."
    )
    found = world.findings("foreign", "Foreign worlds", text, checks)
    return replace(found, tables=[*found.tables, *tables])


class WorldRuns:
    """Every mode's episodes on some tasks. `learning` has those that came before the stores were frozen."""

    def __init__(self, lab: Lab, tasks: Sequence[str], others: Mapping[str, Variant]) -> None:
        self._lab = lab
        learners = {"learned": replace(LEARNED, stores=lab.plan.stores), **margins(), **others}
        seeds = lab.plan.seeds
        self.runs = lab.measure("every mode", learners, tasks, seeds)
        self.learned = self.runs["learned"]
        self.learning = _distinct(lab.learn(learners, tasks))
        first = lab.measure("`interval`", {"": interval(tasks, self.learned)}, tasks, seeds)[""]
        self.runs |= lab.measure(
            "`interval`", {"interval": interval(tasks, self.learned, first)}, tasks, seeds
        )
        if first != self.runs["interval"]:
            self.runs["interval, first K"] = first

    def findings(self, name: str, title: str, text: str, checks: Sequence[Check]) -> Findings:
        runs, learned = self.runs, self.learned
        most_spent = max((some for label, some in runs.items() if label.startswith("interval")), key=_calls)
        cheaper = [
            (label, success_gain(learned, some))
            for label, some in runs.items()
            if _calls(some) < _calls(learned) and not label.startswith("learned")
        ]
        common = [
            Check("calls of `interval` over ours", ratio(most_spent, learned, CALLS), least=FAIR_BUDGET),
            *(
                Check(f"success over `{label}`, which calls less, points", gain, 0.1)
                for label, gain in cheaper
            ),
        ]
        tables = [
            figures.levels(runs, "Figures"),
            figures.against(runs, "learned"),
            self._stores(),
            figures.reasons(learned),
            figures.levels(self.learning, "The learning episodes, which users pay for too"),
            figures.by_task(runs),
        ]
        plots = [_plot(name, title, runs), self._learning_plot(name)]
        return Findings(title, text, tables, [*checks, *common], plots)

    def _learning_plot(self, name: str) -> Plot:
        count = self._lab.plan.learning_episodes
        numbers = [number + 1.0 for number in range(count)]
        series = [
            Series(label, numbers, [_calls(some[number::count]) for number in range(count)])
            for label, some in self.learning.items()
        ]
        return Plot(f"{name}-learning", "Learning from an empty store", "episode", "calls", series)

    def _stores(self) -> Table:
        stores = sorted(split(self.learned, "store").items(), key=lambda each: success(each[1]).value)
        rows: list[Row] = [
            {
                "learned on seeds from": str(self._lab.plan.learning_seeds(store)[0]),
                **figures.brief(some),
                "against `always`, points": success_gain(some, self.runs["always"]),
            }
            for store, some in stores
        ]
        return Table("Each store of `learned`, the worst first", rows)


def _distinct(learning: Runs) -> Runs:
    """Without the variants that only share a store of `learned`."""
    return {
        label: some
        for label, some in learning.items()
        if label == "learned" or some[0] not in learning["learned"]
    }


def _plot(name: str, title: str, runs: Runs) -> Plot:
    """A mode's variants are joined by a line, from the fewest calls to the most."""
    modes: dict[str, dict[str, Episodes]] = {label.partition(", ")[0]: {} for label in runs}
    for label in sorted(runs, key=lambda label: _calls(runs[label])):
        mode, _, note = label.partition(", ")
        modes[mode][note] = runs[label]
    series = []
    for mode, points in modes.items():
        solved = [success(some) for some in points.values()]
        xs, ys = [_calls(some) for some in points.values()], [each.value for each in solved]
        series.append(
            Series(mode, xs, ys, notes=list(points), spans=[(each.low, each.high) for each in solved])
        )
    return Plot(
        name, title, x_label="calls an episode", y_label="solved, %, with 95% intervals", series=series
    )


def _calls(episodes: Episodes) -> float:
    return mean(episodes, CALLS)
