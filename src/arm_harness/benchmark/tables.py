"""The rows and tables that several sections share."""

from collections.abc import Mapping, Sequence

from arm_harness.benchmark.findings import Row, Table
from arm_harness.benchmark.lab import Episodes
from arm_harness.benchmark.stats import column, mean, percent, ratio, saving, success, success_gain, total

POOLED = "pooled"


def by_task(episodes: Episodes) -> dict[str, Episodes]:
    tasks: dict[str, Episodes] = {}
    for episode in episodes:
        tasks.setdefault(episode["task"], []).append(episode)
    return tasks


def pooled_and_by_task(episodes: Episodes) -> dict[str, Episodes]:
    tasks = by_task(episodes)
    return {POOLED: episodes, **tasks} if len(tasks) > 1 else tasks


def figures(episodes: Episodes) -> Row:
    """Calls, tokens and time are an episode's mean. Faults and events are totals."""
    shadowed = all("missed_faults" in each for each in episodes)
    return {
        "success %": success(episodes),
        "calls": mean(episodes, "teacher_calls"),
        "tokens": round(mean(episodes, "tokens")),
        "robot time s": mean(episodes, "robot_time_s"),
        "missed faults": total(episodes, "missed_faults") if shadowed else "",
        "longest unseen": round(column(episodes, "longest_unseen_steps").max()),
        "irreversible": total(episodes, "irreversible"),
        "student's steps %": student_share(episodes),
    }


def student_share(episodes: Episodes) -> float:
    return percent(episodes, "steps_by_source.student", "steps")


def levels(runs: Mapping[str, Episodes], caption: str, heading: str = "mode") -> Table:
    """Each run's figures, pooled and for each task."""
    split = {label: pooled_and_by_task(episodes) for label, episodes in runs.items()}
    tasks = list(next(iter(split.values())))
    rows: list[Row] = [
        {**({"task": task} if len(tasks) > 1 else {}), heading: label, **figures(some[task])}
        for task in tasks
        for label, some in split.items()
    ]
    return Table(caption, rows)


def savings(ours: Episodes, theirs: Episodes) -> Row:
    return {
        "success, points": success_gain(ours, theirs),
        "calls saved %": saving(ours, theirs, "teacher_calls"),
        "tokens saved %": saving(ours, theirs, "tokens"),
        "robot time saved %": saving(ours, theirs, "robot_time_s"),
    }


def against(runs: Mapping[str, Episodes], name: str, caption: str) -> Table:
    ours = runs[name]
    rows: list[Row] = [
        {
            "rival": label,
            "success, points": success_gain(ours, theirs),
            "calls, ours over theirs": ratio(ours, theirs, "teacher_calls")
            if total(theirs, "teacher_calls")
            else "",
            "missed faults, ours over theirs": ratio(ours, theirs, "missed_faults")
            if total(theirs, "missed_faults")
            else "",
        }
        for label, theirs in runs.items()
        if label != name
    ]
    return Table(caption, rows)


def breakdown(runs: Mapping[str, Episodes], counts: str, heading: str, caption: str) -> Table:
    """An episode's mean of each of the `counts`, such as its calls by reason."""
    everything = [each for episodes in runs.values() for each in episodes]
    names = {name for each in everything for name, count in each[counts].items() if count}
    ordered: Sequence[str] = sorted(names, key=lambda name: (-total(everything, f"{counts}.{name}"), name))
    rows: list[Row] = [
        {heading: name, **{label: mean(some, f"{counts}.{name}") or "" for label, some in runs.items()}}
        for name in ordered
    ]
    return Table(caption, rows)
