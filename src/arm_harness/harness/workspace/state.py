"""One episode's workspace, and the loop that lets a teacher use it before it answers."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from arm_harness.control.chunk import TICK_S
from arm_harness.errors import TeacherError, one_line
from arm_harness.harness.workspace.lessons import KINDS, MAX_TEXT_CHARS, Lesson, LessonReport, recall
from arm_harness.settings.drive import WorkspaceSettings
from arm_harness.teacher.replies import Reply, WorkspaceOp
from arm_harness.teacher.request import NOTED, Entry, Request

MAX_FACTS = 16
MAX_SUBGOALS = 8
MAX_NOTES = 4
MAX_IN_A_ROW = 8
"""After this many operations, the question must be answered."""
NOT_FOUND = "nothing found"


class Workspace:
    """`invalid` counts the operations that were malformed, and `repeated` those that changed nothing."""

    def __init__(self, settings: WorkspaceSettings, lessons: Sequence[Lesson] = ()) -> None:
        self._lessons = tuple(lessons)
        offered = {
            "track": settings.belief,
            "commit": settings.progress,
            "recall": settings.experience and bool(lessons),
            "note": settings.experience,
        }
        self._ops = tuple(op for op, is_offered in offered.items() if is_offered)
        self._facts: dict[str, tuple[Entry, int]] = {}
        self._subgoals: dict[str, Entry] = {}
        self._found: tuple[Entry, ...] = ()
        self._recalled: dict[Lesson, None] = {}
        self._notes: list[Lesson] = []
        self.invalid = self.repeated = 0

    def entries(self, tick: int) -> tuple[Entry, ...]:
        facts = (replace(fact, age_s=(tick - seen) * TICK_S) for fact, seen in self._facts.values())
        notes = (Entry("experience", NOTED, note.text) for note in self._notes)
        return (*facts, *self._subgoals.values(), *self._found, *notes)

    def ask(
        self, request: Request, reason: str, call: Callable[[Request, str], Reply], next_id: Callable[[], int]
    ) -> Reply:
        """Never returns an operation. The call that each one adds is counted under the operation's name."""
        tick, turns = request.observation.tick, request.turns
        for left in range(MAX_IN_A_ROW, -1, -1):
            ops = self._ops if left else ()
            reply = call(replace(request, workspace_ops=ops), reason)
            if not isinstance(reply, WorkspaceOp):
                return reply
            if reply.op not in ops:
                break
            problem, reason = self._apply(reply, tick), reply.op
            told = (*turns, f"{reply.op} did nothing: {problem}") if problem else turns
            request = replace(request, id=next_id(), workspace=self.entries(tick), turns=told)
        raise TeacherError("the teacher used a workspace operation that was not on offer")

    def report(self, success: bool) -> LessonReport:
        """A tracked position is also a sighting of where that thing tends to be."""
        places = [
            Lesson.model_validate({"kind": "places", "text": fact.key, "position_m": fact.position_m})
            for fact, _ in self._facts.values()
            if fact.position_m
        ]
        return LessonReport(success=success, notes=(*self._notes, *places), recalled=tuple(self._recalled))

    def _apply(self, op: WorkspaceOp, tick: int) -> str:
        """What was wrong with it, if anything."""
        op = replace(op, text=one_line(op.text, MAX_TEXT_CHARS).strip())
        problem = self._malformed(op)
        if problem:
            self.invalid += 1
            return problem
        before = self.entries(tick)
        if op.op == "track":
            self._facts[op.key] = (Entry("belief", op.key, op.text, op.position_m), tick)
            if len(self._facts) > MAX_FACTS:
                del self._facts[min(self._facts, key=lambda key: self._facts[key][1])]
        elif op.op == "commit":
            self._subgoals[op.key] = Entry("progress", op.key, op.text)
            if len(self._subgoals) > MAX_SUBGOALS:
                del self._subgoals[min(self._subgoals, key=lambda key: self._subgoals[key].text != "done")]
        elif op.op == "recall":
            found = recall(self._lessons, op.text)
            self._recalled |= dict.fromkeys(found)
            self._found = tuple(Entry("experience", each.kind, each.text, each.position_m) for each in found)
            self._found = self._found or (Entry("experience", NOT_FOUND, op.text),)
        else:
            note = Lesson.model_validate({"kind": op.key, "text": op.text, "position_m": op.position_m})
            self._notes = self._notes if note in self._notes else [*self._notes, note][-MAX_NOTES:]
        if self.entries(tick) != before:
            return ""
        self.repeated += 1
        return "the workspace already says so"

    def _malformed(self, op: WorkspaceOp) -> str:
        if op.op == "note" and op.key not in KINDS:
            return f"key must be one of {', '.join(KINDS)}"
        if op.op != "recall" and not (op.key and (op.text or (op.op == "track" and op.position_m))):
            return "it needs a key, and something to keep"
        return ""
