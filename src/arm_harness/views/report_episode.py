"""One episode's timeline as the report's data, cut to fit its share of the page."""

import heapq
from itertools import count
from typing import Any

from arm_harness.errors import BadInput
from arm_harness.evidence.reader import Recording
from arm_harness.evidence.summary import Ending
from arm_harness.views.failure import Diagnosis, outcome
from arm_harness.views.groups import Group
from arm_harness.views.pages import embedded
from arm_harness.views.pictures import picture
from arm_harness.views.terms import counted, dollars
from arm_harness.views.timeline import Cell
from arm_harness.views.wording import PastCase

MAX_CELLS = 2000
MAX_FACTS = 40
MAX_TEXT_CHARS = 4000
Data = dict[str, Any]


class Album:
    """The pictures of every episode on the page. When they do not fit, the least telling go first."""

    def __init__(self) -> None:
        self._heap: list[tuple[tuple[int, ...], int, Data, list[Data]]] = []
        self._order, self._bytes = count(), 0

    def add(self, cell: Data, pictures: list[Data], *, went_wrong: bool, is_moment: bool) -> None:
        routine = cell["kind"] in ("released", "reused", "approved", "background")
        interest = is_moment, went_wrong, bool(cell["alert"]), not routine, cell["calls"] > 0
        size_bytes = len(embedded(pictures))
        heapq.heappush(
            self._heap, ((*interest, -int(cell["id"]), next(self._order)), size_bytes, cell, pictures)
        )
        self._bytes += size_bytes

    def trim(self, max_bytes: int) -> None:
        while self._heap and self._bytes > max_bytes:
            self._bytes -= heapq.heappop(self._heap)[1]

    def paste(self) -> None:
        for _, _, cell, pictures in self._heap:
            cell["pictures"] = pictures


def episode_data(group: Group, number: int, album: Album, max_bytes: int) -> tuple[Data, str]:
    """The group's episode of that number, from 1, and what is wrong with its bag, if anything is.

    Its pictures go into the album.
    """
    recording = group.recordings[number - 1]
    result, folder = recording.summary.result, recording.folder.resolve().name
    episode: Data = {
        "id": f"{folder}_{recording.summary.started:%H%M%S}",  # Other runs have folders of the same name.
        "number": number,
        "folder": folder,
        "outcome": outcome(result.success, result.end_reason) if result else "unfinished",
        "false_claim": bool(result and result.claimed and result.success is False),
        "missed": group.missed_faults.get(number, 0),
        "remarks": [folder, *_remarks(result)] if result else [folder],
        "cells": [],
    }
    try:
        diagnosis, pictures = _read(recording)
    except BadInput as error:
        return episode | {"limit": str(error)}, str(error)

    cells, moment = diagnosis.timeline.cells, diagnosis.moment
    episode["why"] = _clipped(diagnosis.why)
    episode["went_wrong_at"] = str(moment.number) if moment else ""
    kept, room_bytes = [], max_bytes - len(embedded(episode)) - 400
    for cell, shown in zip(cells, pictures, strict=False):
        data = _cell_data(cell) | {"cases": [_case(each, group, number) for each in cell.cases]}
        room_bytes -= len(embedded(data)) + len(",")
        if room_bytes < 0:
            break
        kept.append(data)
        album.add(data, shown, went_wrong=diagnosis.went_wrong, is_moment=cell is moment)
    if len(kept) < len(cells):
        episode["limit"] = f"The page has room for {len(kept)} of its {len(cells)} chunks."
    return episode | {"cells": kept}, ""


def _remarks(result: Ending) -> list[str]:
    remarks = [counted(result.teacher_calls, "call")]
    if result.tokens:
        remarks.append(
            f"~{result.tokens:,} tokens" if result.tokens_estimated else f"{result.tokens:,} tokens"
        )
    if result.cost_usd:
        remarks.append(dollars(result.cost_usd))
    if result.extra("teacher_grade"):
        remarks.insert(0, f"the teacher's grade: {result.extra('teacher_grade')}"[:200])
    if result.extra("disturbance"):
        remarks.append(str(result.extra("disturbance"))[:200])
    if result.extra("change"):
        remarks.append(f"reviews came back, because {result.extra('change')}"[:200])
    return remarks


def _read(recording: Recording) -> tuple[Diagnosis, list[list[Data]]]:
    """Each cell's pictures are encoded as soon as it is over, and its pixels let go."""
    diagnosis = Diagnosis()
    cells = diagnosis.timeline.cells
    pictures: list[list[Data]] = []

    def encode(cell: Cell) -> None:
        images = cell.seen.images if cell.seen and len(pictures) < MAX_CELLS else ()
        pictures.append([picture(image, cell.traces) for image in images])
        cell.seen = None

    for event in recording.events():
        diagnosis(event)
        for cell in cells[len(pictures) : -1]:
            encode(cell)
    for cell in cells[len(pictures) :]:
        encode(cell)
    return diagnosis, pictures[:MAX_CELLS]


def _cell_data(cell: Cell) -> Data:
    facts = [(label, _clipped(text)) for label, text in cell.facts[:MAX_FACTS]]
    if len(cell.facts) > MAX_FACTS:
        facts.append(("More", "The rest is in the recording."))
    return {
        "id": str(cell.number),
        "name": cell.name,
        "kind": cell.kind,
        "tick": cell.tick,
        "stage": cell.stage[:80],
        "calls": cell.calls,
        "alert": cell.alert,
        "facts": facts,
        "pictures": [],
    }


def _case(case: PastCase, group: Group, number: int) -> Data:
    """A case goes by its number in the store, which counts other runs' episodes too."""
    ran = f"step {case.step}: {case.verdict}"
    for earlier in range(number - 1, 0, -1):
        summary = group.recordings[earlier - 1].summary
        if summary.stored_episodes == case.episode - 1 and not summary.settings.get("frozen"):
            return {"text": f"Episode {earlier}, {ran}", "episode": earlier, "tick": case.step}
    is_told = group.recordings[0].summary.stored_episodes is not None
    where = "An episode of another run" if is_told else "An episode in the store"
    return {"text": f"{where} (the store's number {case.episode}), {ran}"}


def _clipped(text: str) -> str:
    return text if len(text) <= MAX_TEXT_CHARS else f"{text[:MAX_TEXT_CHARS]}…"
