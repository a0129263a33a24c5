"""What the live page shows beside the 3D scene, as plain data, and how it answers for a human teacher."""

from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ValidationError

from arm_harness.errors import BadInput
from arm_harness.teacher.commands import offered_commands, read_command
from arm_harness.teacher.human import Inbox
from arm_harness.teacher.pictures import present
from arm_harness.teacher.request import Request
from arm_harness.util.files import first_error
from arm_harness.views import wording
from arm_harness.views.live.watch import Watch
from arm_harness.views.pictures import picture
from arm_harness.views.timeline import Cell

RECENT_CELLS = 40
MAX_TEXT_CHARS = 600


class _Typed(BaseModel):
    """`question` binds the words to the request that the person was looking at."""

    question: str
    line: str


def episode(watch: Watch, planned: int | None) -> dict[str, Any]:
    of_all = f" of {planned}" if planned and watch.number <= planned else ""
    return {
        "title": f"Episode {watch.number}{of_all}: {watch.title}",
        "instruction": watch.brief.instruction[:MAX_TEXT_CHARS],
        "cells": [_decision(cell) for cell in watch.diagnosis.timeline.cells[-RECENT_CELLS:]],
    }


def _decision(cell: Cell) -> dict[str, str]:
    why = cell.why.partition(wording.STILL_LEARNING)[0]
    texts = {"name": cell.name, "kind": cell.kind, "why": why, "said": cell.said, "alert": cell.alert}
    return {key: text[:MAX_TEXT_CHARS] for key, text in texts.items()}


def question(request: Request, watch: Watch | None, left_s: float) -> dict[str, Any]:
    commands, refusal = offered_commands(request), request.last.refusal if request.last else None
    cells = watch.diagnosis.timeline.cells[-1:] if watch else []
    # A question about a chunk that has run has no reason of the arbiter's.
    why, _, lacking = "".join(cell.why for cell in cells if not cell.commands).partition(
        wording.STILL_LEARNING
    )
    facts = dict(wording.request(request)) | {"Why": why}
    return {
        "id": _question_id(request),
        "left_s": left_s,
        "blocked": f"The limit gate refused the last motion, at {refusal}." if refusal else "",
        "hints": facts.pop("Hints", "")[:MAX_TEXT_CHARS],
        "learning": f"Questions thin out once it has learned enough. It began this episode with {lacking}"
        if lacking
        else "",
        "facts": [(label, text[:MAX_TEXT_CHARS]) for label, text in facts.items() if text],
        "commands": [
            {
                "name": name,
                "arguments": each.arguments,
                "meaning": each.meaning,
                # One click sends it. To end the episode takes a second, on Send.
                "complete": not each.arguments and each.decision not in (None, "correct", "finish"),
            }
            for name, each in commands.items()
        ],
    }


def answer(inbox: Inbox | None, body: bytes) -> None:
    try:
        typed = _Typed.model_validate_json(body)
    except ValidationError as failure:
        raise BadInput(first_error(failure)) from failure
    request = inbox.pending() if inbox else None
    if inbox is None or request is None or _question_id(request) != typed.question:
        raise BadInput("that question is no longer open")
    inbox.answer(request.id, read_command(request, typed.line))


def pictures_key(watch: Watch | None, request: Request | None) -> str:
    """Changes whenever the pictures do."""
    if request:
        return _question_id(request)
    if not watch or not watch.seen:
        return "none"
    cells = watch.diagnosis.timeline.cells
    return f"{id(watch)}-{watch.seen.id}-{len(cells)}-{len(cells[-1].traces) if cells else 0}"


def pictures(watch: Watch | None, request: Request | None) -> list[dict[str, Any]]:
    """While a question is open, they are the very pictures that a model would get."""
    if request:
        pointing = "point" in offered_commands(request)
        return [
            picture(replace(each.image, rgb=each.pixels()))
            | {"clickable": pointing and each.image.calibrated, "size": each.image.rgb.shape[1::-1]}
            for each in present(request)
        ]
    if not watch or not watch.seen:
        return []
    cells = watch.diagnosis.timeline.cells
    return [picture(image, cells[-1].traces if cells else ()) for image in watch.seen.images]


def _question_id(request: Request) -> str:
    """Requests are numbered afresh in each episode, so a number alone could answer the wrong one."""
    return f"{request.id}-{request.observation.stamp_ns}-{id(request)}"
