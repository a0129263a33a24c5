"""Folds an episode's events into the cells of its timeline: one for each decision, call or driven chunk."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from arm_harness.core.chunk import TICK_S, Chunk, Receipt
from arm_harness.core.events import (
    Command,
    Decision,
    Event,
    Intervention,
    Proposal,
    Recovery,
    Reuse,
    Shadow,
)
from arm_harness.core.observation import Observation
from arm_harness.core.request import Request
from arm_harness.core.review import Answer
from arm_harness.evidence.skips import verdict_of
from arm_harness.views import wording
from arm_harness.views.previews import Preview, previews

Kind: TypeAlias = Literal[
    "released", "reused", "background", "approved", "corrected", "blocked", "driven", "unanswered"
]
MAX_CELLS = 2000
_ROUTES: dict[str, Kind] = {
    "release": "released",
    "review": "unanswered",
    "block": "blocked",
    "reuse": "reused",
}


@dataclass
class Cell:
    """`facts` are pairs of a label and its text. `alert` names what went wrong here, if anything did."""

    kind: Kind
    chunk: int = 0
    tick: int = 0
    stage: str = ""
    calls: int = 0
    alert: str = ""
    facts: list[tuple[str, str]] = field(default_factory=list)
    images: list[Preview] = field(default_factory=list)


def timeline(events: Iterable[Event]) -> tuple[list[Cell], bool]:
    """The cells, and whether they are all of them."""
    fold = _Fold()
    for event in events:
        fold.add(event)
        if len(fold.cells) > MAX_CELLS:
            return fold.cells[:MAX_CELLS], False
    fold.close_cell()
    if fold.cells:
        fold.touch(fold.cells[-1])
    return fold.cells, True


class _Fold:
    def __init__(self) -> None:
        self.cells: list[Cell] = []
        self._by_chunk: dict[int, Cell] = {}
        self._by_request: dict[int, Cell] = {}
        self._early: list[tuple[str, str]] = []
        """What hooks said of a chunk before its cell began."""
        self._seen: Observation | None = None
        self._proposal: Chunk | None = None
        self._view: tuple[Observation | None, Chunk | None] = None, None
        """What the last cell will show. Encoding waits, since a review replaces it."""
        self._tick = 0

    def add(self, event: Event) -> None:
        match event:
            case Observation():
                self._seen, self._tick = event, event.tick
            case Proposal():
                self._proposal = event.chunk
            case Decision():
                cell = self._begin(_ROUTES.get(event.route, "background"), self._seen, self._proposal)
                cell.stage = event.stage
                cell.facts += wording.decision(event)
            case Request():
                self._asked(event)
            case Answer() if event.request_id in self._by_request:
                self._answered(self._by_request.pop(event.request_id), event)
            case Command():
                self._commanded(event)
            case Receipt() if self.cells:
                self.cells[-1].facts.append(wording.receipt(event))
                self._tick = event.commanded.tick
                if event.refusal:
                    self.cells[-1].kind, self.cells[-1].alert = "blocked", "refused by the limit gate"
            case Shadow() | Reuse() | Intervention():
                self._noted(event)
            case Recovery():
                if event.rung in ("retry", "earlier") or not self.cells:
                    self._begin("corrected", self._seen, None)
                self.cells[-1].facts.append(wording.recovery(event))

    def touch(self, cell: Cell) -> Cell:
        cell.facts += self._early
        self._early = []
        return cell

    def close_cell(self) -> None:
        if self.cells:
            cell, (seen, chunk) = self.cells[-1], self._view
            cell.images = previews(seen, chunk)
            if seen and seen.tick < cell.tick:
                cell.facts.append(("Images", f"taken {(cell.tick - seen.tick) * TICK_S:.2f} s earlier"))

    def _begin(self, kind: Kind, seen: Observation | None, chunk: Chunk | None) -> Cell:
        self.close_cell()
        cell, self._view = Cell(kind, tick=self._tick), (seen, chunk)
        self.cells.append(cell)
        self._name(cell, chunk)
        return self.touch(cell)

    def _name(self, cell: Cell, chunk: Chunk | None) -> None:
        if chunk:
            cell.chunk, self._by_chunk[chunk.id] = chunk.id, cell

    def _asked(self, request: Request) -> None:
        if request.proposal and self.cells:
            cell = self.touch(self.cells[-1])
            # After a brake the student has proposed again, and that is what the teacher saw.
            self._view = request.observation, request.proposal
            self._name(cell, request.proposal)
        else:
            cell = self._begin("driven", request.observation, None)
        cell.calls += 1
        cell.facts += wording.request(request)
        self._by_request[request.id] = cell

    def _answered(self, cell: Cell, answer: Answer) -> None:
        cell.facts += wording.answer(answer)
        if answer.error:
            cell.kind, cell.alert = "unanswered", "the call failed"
        elif verdict := verdict_of(answer.reply):
            cell.stage = verdict.stage
            if cell.kind == "unanswered":
                cell.kind = "approved" if verdict.decision in ("approve", "finish") else "corrected"
            if verdict.refuses and cell.kind == "background":
                cell.alert = "refused after it ran"
            elif verdict.last_outcome == "error":
                cell.alert = "the last chunk failed"

    def _commanded(self, command: Command) -> None:
        cell = self.cells[-1] if self.cells else None
        if cell is None or (command.basis == "driven" and cell.chunk):
            cell = self._begin("driven", self._seen, command.chunk)
        elif not cell.chunk:
            self._view = self._seen, command.chunk
            self._name(cell, command.chunk)
        self._by_chunk[command.chunk.id] = self.touch(cell)
        cell.facts.append(wording.command(command))

    def _noted(self, event: Shadow | Reuse | Intervention) -> None:
        cell = self._by_chunk.get(event.chunk_id)
        (cell.facts if cell else self._early).extend(wording.note(event))
        if cell and isinstance(event, Shadow) and event.refused:
            cell.alert = "missed fault"
