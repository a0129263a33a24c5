"""Builds the report: one self-contained HTML page of bounded size."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import chain, zip_longest
from typing import Any, TypeVar

from arm_harness.views import comparison_text
from arm_harness.views.comparison import Comparison
from arm_harness.views.groups import Group, short_names
from arm_harness.views.headline import headline
from arm_harness.views.overview import overview
from arm_harness.views.pages import assemble, embedded
from arm_harness.views.report_episode import Album, episode_data
from arm_harness.views.tables import as_text
from arm_harness.views.terms import GLOSSARY, KINDS, kinds_for_pages

T = TypeVar("T")
MAX_GROUPS = 1000
MAX_PROBLEMS = 20
MAX_BARS, FEWEST_BARS, ALL_BARS = 100, 10, 3000
"""Of one chart. Many groups share ALL_BARS among them."""


@dataclass(frozen=True)
class Report:
    """`problems` has a line for each thing that was left out, which the page lists too."""

    html: str
    episodes: int
    timelines: int
    problems: list[str]


def build_report(
    groups: Sequence[Group],
    comparisons: Sequence[Comparison],
    unreadable: Sequence[str],
    *,
    timelines: int,
    max_bytes: int,
) -> Report:
    """Every episode counts in the figures. At most `timelines` are shown, within about `max_bytes`."""
    problems = list(unreadable)
    if len(groups) > MAX_GROUPS:
        problems.insert(0, f"{len(groups) - MAX_GROUPS} older groups; report their folders apart")
    groups = groups[:MAX_GROUPS]
    bars = min(max(ALL_BARS // len(groups), FEWEST_BARS), MAX_BARS)
    shown: dict[Group, dict[str, Any]] = {
        group: overview(group, bars) | {"label": label, "headline": _tiles([group], groups), "timelines": []}
        for group, label in zip(groups, short_names(groups), strict=True)
    }
    data: dict[str, Any] = {
        "groups": list(shown.values()),
        "suites": _suites(groups),
        "comparisons": [_comparison(each) for each in comparisons],
        "kinds": kinds_for_pages(),
        "terms": [*GLOSSARY.items(), *((kind.label, kind.meaning) for kind in KINDS.values())],
    }

    worst_first = sorted(groups, key=lambda group: -len(_failures(group)) / len(group.recordings))
    picked = _in_turn([(group, number) for number in _most_telling(group)] for group in worst_first)[
        :timelines
    ]
    picked.sort(key=lambda each: each[1])
    room_bytes, album = max_bytes - len(_page(data)), Album()
    for done, (group, number) in enumerate(picked):
        episode, damage = episode_data(group, number, album, max_bytes=room_bytes // (len(picked) - done))
        shown[group]["timelines"].append(episode)
        room_bytes -= len(embedded(episode))
        album.trim(room_bytes)
        if damage:
            problems.append(damage)
    album.paste()

    data["problems"] = problems[:MAX_PROBLEMS]
    if len(problems) > MAX_PROBLEMS:
        data["problems"].append(f"and {len(problems) - MAX_PROBLEMS} more")
    episodes = sum(len(group.recordings) for group in groups)
    return Report(html=_page(data), episodes=episodes, timelines=len(picked), problems=problems)


def _tiles(groups: Sequence[Group], others: Sequence[Group]) -> list[dict[str, Any]]:
    return [asdict(tile) for tile in headline(groups, others)]


def _suites(groups: Sequence[Group]) -> list[dict[str, Any]]:
    """The totals of each method that ran several tasks, under one margin and one budget."""
    suites = defaultdict(list)
    for group in groups:
        suites[group.method, group.margin_points, str(group.settings.get("budget"))].append(group)
    return [
        {"method": suite[0].method, "groups": [each.id for each in suite], "headline": _tiles(suite, groups)}
        for suite in suites.values()
        if len(suite) > 1
    ]


def _comparison(comparison: Comparison) -> dict[str, Any]:
    table = comparison_text.table(comparison)
    return {
        "title": table.caption,
        "heading": list(table.rows[0]) if table.rows else [],
        "rows": [list(map(as_text, row.values())) for row in table.rows],
        "remarks": table.remarks,
        "groups": [group.id for group in comparison.groups],
    }


def _failures(group: Group) -> list[int]:
    results = enumerate((each.result for each in group.summaries), start=1)
    return [number for number, result in results if not result or result.success is False or result.error]


def _most_telling(group: Group) -> list[int]:
    """Episode numbers, taken in turn from the failures, those with a miss, the latest and the first."""
    numbers = range(1, len(group.recordings) + 1)
    lists = [_failures(group)[::-1], list(group.missed_faults)[::-1], numbers[::-1], numbers[:3]]
    return list(dict.fromkeys(_in_turn(lists)))


def _in_turn(lists: Iterable[Sequence[T]]) -> list[T]:
    """The first of each, then the second of each, and so on."""
    return [item for item in chain.from_iterable(zip_longest(*lists)) if item is not None]


def _page(data: object) -> str:
    return assemble("report", ["figures", "tasks", "timelines"], data)
