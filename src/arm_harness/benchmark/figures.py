"""The rows and tables that the benchmark's sections, and the scripts in bench/, share."""

from collections.abc import Mapping
from typing import Any

from arm_harness.views.statistics import Episodes, column, mean, percent, ratio, success, success_gain, total
from arm_harness.views.tables import Row, Table


def split(episodes: Episodes, key: str) -> dict[Any, list[Mapping[str, Any]]]:
    """By `task` or by `store`, in the order in which they ran."""
    parts: dict[Any, list[Mapping[str, Any]]] = {}
    for episode in episodes:
        parts.setdefault(episode[key], []).append(episode)
    return parts


def brief(episodes: Episodes) -> Row:
    """All but success are an episode's mean."""
    shadowed = all("missed_faults" in each for each in episodes)
    return {
        "success %": success(episodes),
        "calls": mean(episodes, "teacher_calls"),
        "missed faults": mean(episodes, "missed_faults") if shadowed else "",
        "irreversible": mean(episodes, "irreversible"),
    }


def full(episodes: Episodes) -> Row:
    return brief(episodes) | {
        "tokens": round(mean(episodes, "tokens")),
        "dollars": mean(episodes, "dollars"),
        "robot time s": mean(episodes, "robot_time_s"),
        "longest unseen": round(column(episodes, "longest_unseen_steps").max()),
        "student's steps %": student_share(episodes),
        "unscored": [each["success"] for each in episodes].count(None) or "",
    }


def student_share(episodes: Episodes) -> float:
    return percent(episodes, "steps_by_source.student", "steps")


def levels(runs: Mapping[str, Episodes], caption: str, heading: str = "mode") -> Table:
    return Table(caption, [{heading: label, **full(some)} for label, some in runs.items()])


def by_task(runs: Mapping[str, Episodes]) -> Table:
    """Empty for a single task, of which the pooled figures say it all."""
    rows: dict[str, Row] = {}
    for label, episodes in runs.items():
        for task, some in split(episodes, "task").items():
            row = rows.setdefault(task, {"task": task})
            row[label] = f"{success(some).value:.0f} / {mean(some, 'teacher_calls'):.1f}"
    return Table("Each task, as % solved / calls", list(rows.values()) if len(rows) > 1 else [])


def paired(ours: Episodes, theirs: Episodes) -> Row:
    ratios = {"calls": "teacher_calls", "dollars": "dollars", "robot time": "robot_time_s"}
    if "missed_faults" in ours[0]:
        ratios["missed faults"] = "missed_faults"
    row: Row = {"success, points": success_gain(ours, theirs)}
    for label, name in ratios.items():
        row[f"{label}, ratio"] = ratio(ours, theirs, name) if mean(theirs, name) else ""
    return row


def against(runs: Mapping[str, Episodes], name: str) -> Table:
    rows: list[Row] = [
        {"rival": label, **paired(runs[name], theirs)} for label, theirs in runs.items() if label != name
    ]
    return Table(f"`{name}` against each rival, paired by layout. A ratio is ours over theirs", rows)


def reasons(episodes: Episodes) -> Table:
    names = {f"reviews.{name}" for each in episodes for name in each["reviews"]}
    ordered = sorted(names, key=lambda name: (-total(episodes, name), name))
    return Table("Its calls by reason", [{name.partition(".")[2]: mean(episodes, name) for name in ordered}])
