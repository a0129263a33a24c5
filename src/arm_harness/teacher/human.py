"""A person as the teacher. Questions wait in an inbox, for the terminal or the browser to answer."""

import threading
import time
from concurrent.futures import Future, InvalidStateError
from dataclasses import dataclass

from arm_harness.errors import BadInput
from arm_harness.teacher.calls import PendingCall
from arm_harness.teacher.codec import from_plain, to_plain
from arm_harness.teacher.contract import Answer, Call, InvalidReply, Usage
from arm_harness.teacher.replies import Reply
from arm_harness.teacher.request import Request
from arm_harness.teacher.validity import checked

_CLOSED = "that question is no longer open"


@dataclass(frozen=True, eq=False)
class _Question:
    request: Request
    future: Future[Answer]
    deadline_s: float


class Inbox:
    """A Teacher, for any thread. Silence until the deadline fails the call, and so holds the arm."""

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._questions: list[_Question] = []
        self._changed = threading.Condition()

    def submit(self, request: Request) -> Call:
        question = _Question(request, Future(), time.monotonic() + self._timeout_s)
        call = PendingCall(request.id, question.future, self._timeout_s)
        with self._changed:
            self._questions.append(question)
            self._changed.notify_all()
        return call

    def pending(self, wait_s: float = 0.0) -> Request | None:
        """The oldest open question, or None if there is none within `wait_s`."""
        with self._changed:
            question = self._changed.wait_for(self._oldest, wait_s)
        return question.request if question else None

    def left_s(self) -> float:
        """Until the deadline of the oldest open question."""
        with self._changed:
            question = self._oldest()
        return max(question.deadline_s - time.monotonic(), 0.0) if question else 0.0

    def answer(self, request_id: int, reply: Reply) -> None:
        """Raises BadInput if the reply is late or invalid. After an invalid one the question stays open."""
        with self._changed:
            question = self._oldest()
            if question is None or question.request.id != request_id:
                raise BadInput(_CLOSED)
            try:
                valid = checked(question.request, from_plain(to_plain(reply)))
                question.future.set_result(Answer(request_id, valid, Usage()))
            except InvalidReply as error:
                raise BadInput(str(error)) from None
            except InvalidStateError:
                raise BadInput(_CLOSED) from None

    def _oldest(self) -> _Question | None:
        now_s = time.monotonic()
        self._questions = [
            each for each in self._questions if not each.future.done() and now_s < each.deadline_s
        ]
        return self._questions[0] if self._questions else None
