"""One episode's timeline as the report's data, cut to fit its share of the page."""

from typing import Any

from arm_harness.errors import BadInput
from arm_harness.evidence.reader import Recording
from arm_harness.evidence.summary import Ending
from arm_harness.views.failure import Diagnosis, outcome
from arm_harness.views.groups import Group
from arm_harness.views.pages import embedded
from arm_harness.views.pictures import picture
from arm_harness.views.terms import counted
from arm_harness.views.timeline import Cell

MAX_CELLS = 2000
MAX_FACTS = 40
MAX_TEXT_CHARS = 4000
Data = dict[str, Any]


def episode_data(group: Group, number: int, max_bytes: int) -> tuple[Data, str]:
    """The group's episode of that number, from 1, and what is wrong with its bag, if anything is."""
    recording = group.recordings[number - 1]
    result, folder = recording.summary.result, recording.folder.resolve().name
    episode: Data = {
        "id": f"{folder}_{recording.summary.started:%H%M%S}",  # Other runs have folders of the same name.
        "number": number,
        "folder": folder,
        "outcome": outcome(result.success) if result else "unfinished",
        "false_claim": bool(result and result.claimed and result.success is False),
        "remarks": [folder, *_remarks(result)] if result else [folder],
        "cells": [],
    }
    try:
        diagnosis, pictures = _read(recording)
    except BadInput as error:
        return episode | {"limit": str(error)}, str(error)

    cells = diagnosis.timeline.cells
    ids = {cell: str(cell.chunk or f"at{index}") for index, cell in enumerate(cells)}
    episode["why"] = _clipped(diagnosis.why)
    episode["went_wrong_at"] = ids[diagnosis.moment] if diagnosis.moment else ""
    kept = [_cell_data(cell, ids[cell], shown) for cell, shown in zip(cells, pictures, strict=False)]
    _fit(kept, episode["went_wrong_at"], max_bytes - len(embedded(episode)) - 400)
    if len(kept) < len(cells):
        episode["limit"] = f"The page has room for {len(kept)} of its {len(cells)} chunks."
    return episode | {"cells": kept}, ""


def _remarks(result: Ending) -> list[str]:
    remarks = [counted(result.teacher_calls, "call")]
    if result.tokens:
        remarks.append(
            f"~{result.tokens:,} tokens" if result.tokens_estimated else f"{result.tokens:,} tokens"
        )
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


def _cell_data(cell: Cell, cell_id: str, pictures: list[Data]) -> Data:
    facts = [(label, _clipped(text)) for label, text in cell.facts[:MAX_FACTS]]
    if len(cell.facts) > MAX_FACTS:
        facts.append(("More", "The rest is in the recording."))
    return {
        "id": cell_id,
        "name": cell.name,
        "kind": cell.kind,
        "tick": cell.tick,
        "stage": cell.stage[:80],
        "calls": cell.calls,
        "alert": cell.alert,
        "facts": facts,
        "pictures": pictures,
    }


def _fit(cells: list[Data], went_wrong_at: str, max_bytes: int) -> None:
    """Drops pictures, those of routine chunks first, and then the last cells."""

    def interest(cell: Data) -> tuple[bool, ...]:
        routine = cell["kind"] in ("released", "reused", "approved", "background")
        return cell["id"] == went_wrong_at, bool(cell["alert"]), not routine, cell["calls"] > 0

    excess_bytes = len(embedded(cells)) - max_bytes
    for cell in sorted(cells, key=interest):
        if excess_bytes > 0:
            excess_bytes -= len(embedded(cell["pictures"])) - len("[]")
            cell["pictures"] = []
    while excess_bytes > 0 and cells:
        excess_bytes -= len(embedded(cells.pop())) + len(",")


def _clipped(text: str) -> str:
    return text if len(text) <= MAX_TEXT_CHARS else f"{text[:MAX_TEXT_CHARS]}…"
