"""Builds the report: one self-contained HTML page of bounded size."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any, TypeVar

from arm_harness.views import comparison_text
from arm_harness.views.comparison import Comparison
from arm_harness.views.groups import Group
from arm_harness.views.overview import overview
from arm_harness.views.pages import assemble, embedded
from arm_harness.views.report_episode import episode_data
from arm_harness.views.tables import as_text
from arm_harness.views.terms import GLOSSARY, KINDS, kinds_for_pages

T = TypeVar("T")
MAX_GROUPS = 24
MAX_PROBLEMS = 20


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
    shown: dict[Group, dict[str, Any]] = {
        group: overview(group) | {"timelines": []} for group in groups[:MAX_GROUPS]
    }
    data: dict[str, Any] = {
        "groups": list(shown.values()),
        "comparisons": [_comparison(each) for each in comparisons],
        "kinds": kinds_for_pages(),
        "terms": [*GLOSSARY.items(), *((kind.label, kind.meaning) for kind in KINDS.values())],
    }

    picked = _in_turn([(group, number) for number in _most_telling(group)] for group in shown)[:timelines]
    picked.sort(key=lambda each: each[1])
    room_bytes = max_bytes - len(_page(data))
    for done, (group, number) in enumerate(picked):
        episode, damage = episode_data(group, number, max_bytes=room_bytes // (len(picked) - done))
        shown[group]["timelines"].append(episode)
        room_bytes -= len(embedded(episode))
        if damage:
            problems.append(damage)

    data["problems"] = problems[:MAX_PROBLEMS]
    if len(problems) > MAX_PROBLEMS:
        data["problems"].append(f"and {len(problems) - MAX_PROBLEMS} more")
    episodes = sum(len(group.recordings) for group in shown)
    return Report(html=_page(data), episodes=episodes, timelines=len(picked), problems=problems)


def _comparison(comparison: Comparison) -> dict[str, Any]:
    table = comparison_text.table(comparison)
    return {
        "title": table.caption,
        "heading": list(table.rows[0]) if table.rows else [],
        "rows": [list(map(as_text, row.values())) for row in table.rows],
        "remarks": table.remarks,
        "groups": [group.id for group in comparison.a + comparison.b],
    }


def _most_telling(group: Group) -> list[int]:
    """Episode numbers, taken in turn from the latest, the latest that went wrong and the first."""
    results = dict(enumerate((each.result for each in group.summaries), start=1))
    latest = list(reversed(results))
    wrong = [
        number for number, result in results.items() if not result or result.success is False or result.error
    ]
    return list(dict.fromkeys(_in_turn([latest, wrong[::-1], list(results)[:3]])))


def _in_turn(lists: Iterable[Sequence[T]]) -> list[T]:
    """The first of each, then the second of each, and so on."""
    return [item for item in chain.from_iterable(zip_longest(*lists)) if item is not None]


def _page(data: object) -> str:
    return assemble("report", ["figures", "timelines"], data)
