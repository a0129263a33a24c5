"""Builds one self-contained HTML page of bounded size from episodes' folders."""

import base64
import hashlib
import itertools
import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arm_harness import __version__
from arm_harness.core.errors import BadInput
from arm_harness.evidence.folder import SUMMARY_NAME as FILE_NAME
from arm_harness.evidence.reader import Recording
from arm_harness.views.overview import group_name, overview
from arm_harness.views.timeline import Cell, timeline

MAX_GROUPS = 24
MAX_TEXT_CHARS = 4000
MAX_FACTS = 40
_PAGE = Path(__file__).with_name("page")


@dataclass(frozen=True)
class Report:
    """`problems` has a line for each episode that could not be read, which the page lists too."""

    html: str
    episodes: int
    timelines: int
    problems: list[str]


def build_report(paths: Sequence[Path], timelines: int, max_bytes: int) -> Report:
    """Every episode counts in the figures. At most `timelines` are shown, within about `max_bytes`."""
    problems: list[str] = []
    groups: dict[str, list[Recording]] = defaultdict(list)
    for recording in sorted(_recordings(paths, problems), key=lambda each: each.summary.started):
        groups[group_name(recording.summary)].append(recording)
    if not groups:
        listed = ", ".join(map(str, paths[:3]))
        raise BadInput(
            problems[0] if problems else f"no episodes under {listed}; `arm-harness sim` records them"
        )
    names = sorted(groups, key=lambda name: groups[name][-1].summary.started, reverse=True)
    if left_out := names[MAX_GROUPS:]:
        problems.insert(0, f"{len(left_out)} older groups are left out; report their folders apart")
    shown = {name: overview([each.summary for each in groups[name]]) for name in names[:MAX_GROUPS]}
    ranked = ([(name, number) for number in _most_telling(groups[name])] for name in shown)
    picked = list(filter(None, itertools.chain(*itertools.zip_longest(*ranked))))[:timelines]
    room = max_bytes - len(_page({"groups": shown}))
    episodes: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for done, (name, number) in enumerate(sorted(picked)):
        episode = _episode(groups[name][number - 1], number, room // (len(picked) - done), problems)
        episodes[name].append(episode)
        room -= _size(episode)
    data = {
        "version": __version__,
        "groups": [shown[name] | {"name": name, "timelines": episodes[name]} for name in shown],
        "problems": problems[:20] + [f"and {len(problems) - 20} more"] * (len(problems) > 20),
    }
    return Report(_page(data), sum(len(groups[name]) for name in shown), len(picked), problems)


def _recordings(paths: Sequence[Path], problems: list[str]) -> Iterator[Recording]:
    seen: set[Path] = set()
    for path in paths:
        if not path.exists():
            raise BadInput(f"there is no folder {path}; `arm-harness sim` records episodes")
        for folder, _, files in os.walk(path.parent if path.is_file() else path):
            if FILE_NAME in files and (resolved := Path(folder).resolve()) not in seen:
                seen.add(resolved)
                try:
                    yield Recording.open(Path(folder))
                except BadInput as error:
                    problems.append(str(error))


def _most_telling(recordings: Sequence[Recording]) -> list[int]:
    """Episode numbers, taken in turn from the latest, the latest failures and the first."""
    numbers = list(range(len(recordings), 0, -1))
    failed = [n for n in numbers if not ((result := recordings[n - 1].summary.result) and result.success)]
    in_turn = itertools.chain(*itertools.zip_longest(numbers, failed, numbers[::-1][:3]))
    return list(dict.fromkeys(filter(None, in_turn)))


def _episode(recording: Recording, number: int, max_bytes: int, problems: list[str]) -> dict[str, Any]:
    summary, result = recording.summary, recording.summary.result
    try:
        cells, whole = timeline(recording.events())
        remark = "" if whole else f"Only the first {len(cells)} chunks are shown."
    except BadInput as error:
        cells, remark = [], str(error)
        problems.append(remark)
    extra = (result.model_extra or {}) if result else {}
    episode: dict[str, Any] = {
        "number": number,
        "seed": summary.seed,
        "folder": recording.folder.resolve().name,
        "result": result and result.model_dump(exclude={*extra, "reviews"}) | {"error": result.error[:400]},
        "disturbance": str(extra.get("disturbance", ""))[:200],
    }
    if fitted := _fit(cells, max_bytes - _size(episode) - 400):
        remark = f"{remark} {fitted}"
    return episode | {"remark": remark.strip(), "cells": [vars(cell) for cell in cells]}


def _fit(cells: list[Cell], max_bytes: int) -> str:
    """Drops images, routine chunks' first, and then the last cells. Returns a remark if any cell went."""
    for cell in cells:
        more = [("More", "The rest is in the recording.")] * (len(cell.facts) > MAX_FACTS)
        cell.facts = [(label, _clipped(text)) for label, text in cell.facts[:MAX_FACTS]] + more
    over = sum(_size(vars(cell)) + 1 for cell in cells) - max_bytes
    for cell in sorted(cells, key=lambda each: (bool(each.alert), each.kind == "corrected", each.calls > 0)):
        if over > 0:
            over -= _size(cell.images) - len("[]")
            cell.images = []
    count = len(cells)
    while over > 0 and cells:
        over -= _size(vars(cells.pop())) + 1
    return f"The size limit leaves room for {len(cells)} of {count} chunks." if len(cells) < count else ""


def _clipped(text: str) -> str:
    return text if len(text) <= MAX_TEXT_CHARS else f"{text[:MAX_TEXT_CHARS]}…"


def _json(data: object) -> str:
    """Without a `<`, no text can end its script element."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _size(data: object) -> int:
    return len(_json(data))


def _page(data: object) -> str:
    style, script = ((_PAGE / name).read_text(encoding="utf-8") for name in ("report.css", "report.js"))
    allowed = [base64.b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in (style, script)]
    policy = "default-src 'none'; img-src data:; style-src 'sha256-{}'; script-src 'sha256-{}'".format(
        *allowed
    )
    page = (_PAGE / "report.html").read_text(encoding="utf-8")
    return page.format(policy=policy, style=style, script=script, data=_json(data))
