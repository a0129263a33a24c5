"""Folds an episode's events into cells: one for each decision, call or driven chunk.

The report, the video and the live view all show these, so they cannot disagree about what happened.
"""

from dataclasses import dataclass, field

from arm_harness.control.chunk import Chunk, Receipt
from arm_harness.evidence.skips import verdict_of
from arm_harness.harness import events
from arm_harness.observation import Observation
from arm_harness.teacher.contract import Answer
from arm_harness.teacher.replies import ProgramReply, Verdict
from arm_harness.teacher.request import ASKED_AGAIN, GRADING, Request
from arm_harness.views import wording
from arm_harness.views.corrections import shortfall
from arm_harness.views.terms import counted, kind_of_verdict
from arm_harness.views.traces import Trace, traces

_KIND_OF_ROUTE = {"release": "released", "review": "asking", "block": "blocked", "reuse": "reused"}
_KIND_OF_REMEDY = {"resample": "resampled", "reword": "reworded", "back_off": "backed_off"}
LOOK_BACK = "Look back"
LOOKED_BACK = "refused on looking back"


@dataclass(eq=False)
class Cell:
    """`kind` is a key of terms.KINDS. `why` is the arbiter's reason, and `said` the teacher's or a fault's.

    `seen` is what the decision was made on. `commands` are those that the limit gate has not refused.
    `alert` names any fault here. `number` counts the cells from 1, since the chunks' own ids have gaps.
    """

    kind: str
    tick: int
    seen: Observation | None
    proposal: Chunk | None = None
    verdict: Verdict | None = None
    commands: list[events.Command] = field(default_factory=list)
    chunk: int = 0
    number: int = 0
    stage: str = ""
    why: str = ""
    said: str = ""
    calls: int = 0
    alert: str = ""
    facts: list[wording.Fact] = field(default_factory=list)
    cases: list[wording.PastCase] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"chunk {self.number}" if self.chunk else f"step {self.tick}"

    @property
    def traces(self) -> tuple[Trace, ...]:
        """What was proposed, and over it what ran."""
        ran = (trace for each in self.commands for trace in traces(each.chunk, each.basis))
        return *traces(self.proposal, "proposed"), *ran


class Timeline:
    """A listener for one episode. Only the last cell takes new pictures and paths."""

    def __init__(self) -> None:
        self.cells: list[Cell] = []
        self._by_chunk: dict[int, Cell] = {}
        self._by_request: dict[int, Cell] = {}
        self._later: dict[int, str] = {}
        """The requests that come after a chunk was settled, with the label of each."""
        self._program = ""
        self._early: list[wording.Fact] = []
        """What hooks said of a chunk before its cell began."""
        self._seen: Observation | None = None
        self._proposal: Chunk | None = None
        self._tick = 0

    def __call__(self, event: events.Event) -> None:
        match event:
            case Observation():
                self._seen, self._tick = event, event.tick
            case events.Proposal():
                self._proposal = event.chunk
            case events.Decision():
                self._decided(event)
            case Request():
                self._asked(event)
            case Answer() if event.request_id in self._by_request:
                self._answered(self._by_request.pop(event.request_id), event)
            case events.Command():
                self._commanded(event)
            case Receipt() if self.cells:
                self._ran(event)
            case events.Intervention(hook="program"):
                self._program_did(event.effect, event.detail)
            case events.Intervention(hook="remedy") if self.cells:
                self._held_back(event)
            case events.Shadow() | events.Reuse() | events.Intervention():
                self._noted(event)
            case events.Recovery():
                self._recovered(event)
            case events.Result():
                self._ended(event)

    def _begin(self, kind: str, proposal: Chunk | None = None) -> Cell:
        self._close_last()
        cell = Cell(kind, self._tick, self._seen, number=len(self.cells) + 1)
        self.cells.append(cell)
        if proposal:
            self._propose(cell, proposal)
        return self._last()

    def _last(self) -> Cell:
        cell = self.cells[-1]
        cell.facts += self._early
        self._early = []
        return cell

    def _propose(self, cell: Cell, proposal: Chunk) -> None:
        cell.proposal, cell.chunk = proposal, proposal.id
        self._by_chunk[proposal.id] = cell

    def _close_last(self) -> None:
        cell = self.cells[-1] if self.cells else None
        if not cell or not cell.seen:
            return
        if cell.seen.tick < cell.tick:
            cell.facts.append(("Pictures", f"taken {counted(cell.tick - cell.seen.tick, 'step')} earlier"))
        if cell.verdict and cell.verdict.decision == "correct" and cell.kind in ("corrected", "blocked"):
            ran = [each for each in cell.commands if each.basis == "corrected"]
            missing = shortfall(cell.verdict, cell.seen.arms, ran)
            if missing:
                cell.facts.append(("Cut", missing))
                cell.alert = ", and ".join(filter(None, (cell.alert, "the correction was cut")))

    def _decided(self, decision: events.Decision) -> None:
        cell = self._begin(_KIND_OF_ROUTE.get(decision.route, "background"), self._proposal)
        cell.stage, cell.why = decision.stage, wording.why_decided(decision)
        cell.facts += wording.decision(decision)
        cell.cases = wording.past_cases(decision)

    def _asked(self, request: Request) -> None:
        last = self.cells[-1] if self.cells else None
        known = self._by_chunk.get(request.proposal.id) if request.proposal else None
        label = _afterthought(request, known)
        if label and last:
            cell = self._by_request[request.id] = known or last
            cell.calls += 1
            self._later[request.id] = label
            return
        if request.proposal is None:
            if last and request.turns:  # A model that drives is told how its last move or program went.
                last.facts.append(("Outcome", request.turns[-1]))
            cell = self._begin("driven")
        elif last is None or (last.verdict and last.chunk != request.proposal.id):
            cell = self._begin("asking", request.proposal)
        else:
            # After a brake the student has proposed again, and that is what the teacher saw.
            cell = self._last()
            self._propose(cell, request.proposal)
        cell.seen = self._seen or request.observation
        cell.calls += 1
        cell.facts += wording.request(request)
        self._by_request[request.id] = cell

    def _answered(self, cell: Cell, answer: Answer) -> None:
        verdict, label = verdict_of(answer.reply), self._later.pop(answer.request_id, "")
        if label:
            cell.facts.append(wording.later_answer(label, answer))
            if label == LOOK_BACK and verdict and verdict.objects:
                cell.alert, cell.said = LOOKED_BACK, verdict.evidence
            return
        cell.facts += wording.answer(answer)
        self._program = answer.reply.source if isinstance(answer.reply, ProgramReply) else ""
        if answer.error:
            cell.kind, cell.alert, cell.said = "unanswered", "the call failed", answer.error
        elif verdict:
            self._judged(cell, verdict)
        elif cell.kind == "driven":
            cell.said = getattr(answer.reply, "evidence", "")

    def _judged(self, cell: Cell, verdict: Verdict) -> None:
        cell.stage, cell.said = verdict.stage, verdict.evidence
        if cell.kind == "background":
            cell.alert = "refused after it ran" if verdict.refuses else ""
            if verdict.decision == "correct":
                cell.facts.append(("Cut", "none of the correction ran, since the arm had moved on"))
        elif verdict.checkpoint is None or verdict.decision == "finish":
            cell.kind, cell.verdict = kind_of_verdict(verdict.decision, verdict.fits_goal), verdict
            cell.alert = cell.alert or ("refused" if verdict.refuses else "")
        if verdict.last_outcome == "error":
            cell.alert = cell.alert or "the last chunk failed"

    def _commanded(self, command: events.Command) -> None:
        if not self.cells or (command.basis == "driven" and self.cells[-1].chunk):
            self._begin("driven")
        cell = self._last()
        cell.chunk = cell.chunk or command.chunk.id
        if command.basis == "hooked":
            cell.kind = "hooked"
        cell.commands.append(command)
        cell.facts.append(wording.command(command))
        self._by_chunk[command.chunk.id] = cell

    def _ran(self, receipt: Receipt) -> None:
        cell = self.cells[-1]
        cell.facts.append(wording.receipt(receipt))
        self._tick = receipt.commanded.tick
        if receipt.refusal:
            cell.kind, cell.alert, cell.said = "blocked", "refused by the limit gate", str(receipt.refusal)
            refused = cell.commands.pop().chunk if cell.commands else None
            cell.proposal = cell.proposal or refused

    def _program_did(self, effect: str, detail: str) -> None:
        """A program's source stands where it began, and again where it ended the episode or failed."""
        cell = self._begin("driven") if effect == "began" or not self.cells else self.cells[-1]
        if effect == "printed":
            cell.facts.append(("Output", detail))
            return
        if effect == "began":
            self._program = detail
        elif effect == "failed":
            cell.alert, cell.said = "the program failed", detail
            cell.facts.append(("Error", detail))
        else:
            cell.kind, cell.said = "finished" if effect == "finished" else "gave_up", detail
            cell.facts += [("Note", detail)] if detail else []
        if self._program and ("Program", self._program) not in cell.facts:
            cell.facts.append(("Program", self._program))

    def _held_back(self, remedy: events.Intervention) -> None:
        cell = self.cells[-1]
        cell.kind = _KIND_OF_REMEDY[remedy.effect]
        cell.facts.append(("Held back", f"A gentler remedy was tried before the correction. {remedy.detail}"))

    def _noted(self, event: events.Shadow | events.Reuse | events.Intervention) -> None:
        cell = self._by_chunk.get(event.chunk_id)
        if cell is None:
            self._early += wording.note(event)
            return
        cell.facts += wording.note(event)
        if isinstance(event, events.Shadow) and event.refused:
            cell.alert = "missed fault"

    def _recovered(self, recovery: events.Recovery) -> None:
        fact = wording.recovery(recovery)
        if recovery.rung in ("retry", "earlier") or not self.cells:
            self._begin("corrected").said = fact[1]
        self.cells[-1].facts.append(fact)

    def _ended(self, result: events.Result) -> None:
        if not self.cells:
            self._begin("driven" if result.end_reason == "program_error" else "unanswered")
        self._close_last()
        cell = self._last()
        if cell.kind == "asking":
            cell.kind = "unanswered"
        if result.error:
            cell.alert = cell.alert or result.end_reason.replace("_", " ")
            cell.facts.append(("Ended by", result.error))


def _afterthought(request: Request, cell: Cell | None) -> str:
    """The name of a question that comes after its chunk was settled. Empty for any other."""
    notes = [hint.text for hint in request.hints]
    if GRADING in notes:
        return "Grade"
    if any(note.startswith(ASKED_AGAIN) for note in notes):
        return "Second look"
    return LOOK_BACK if cell and cell.commands else ""
