"""The rows and tables that several sections share."""

from collections.abc import Mapping, Sequence

from arm_harness.benchmark.findings import Row, Table
from arm_harness.benchmark.lab import Episodes
from arm_harness.benchmark.stats import mean, percent, saving, success, success_gain, total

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
    missed = {"missed faults": "missed_faults", "in runs": "missed_fault_runs"}
    return {
        "success %": success(episodes),
        "calls": mean(episodes, "teacher_calls"),
        "tokens": round(mean(episodes, "tokens")),
        "robot time s": mean(episodes, "robot_time_s"),
        **{heading: total(episodes, name) if shadowed else "" for heading, name in missed.items()},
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


def against_always(ours: Episodes, always: Episodes, name: str) -> Table:
    theirs = pooled_and_by_task(always)
    rows: list[Row] = [
        {"task": task, **savings(some, theirs[task])} for task, some in pooled_and_by_task(ours).items()
    ]
    return Table(f"`{name}` against `always`, paired", rows)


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


def endings(runs: Mapping[str, Episodes]) -> Table:
    reasons = sorted({each["end_reason"] for episodes in runs.values() for each in episodes})
    rows: list[Row] = [
        {
            "ending": reason,
            **{label: sum(each["end_reason"] == reason for each in some) for label, some in runs.items()},
        }
        for reason in reasons
    ]
    return Table("How the episodes ended", rows)
