"""An episode's calls to the teacher: their caps, their deadline and their cost."""

import math
import time
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass

from arm_harness.errors import EpisodeOver, TeacherError
from arm_harness.harness.events import Listener
from arm_harness.settings.teacher import TeacherSettings
from arm_harness.teacher.contract import Answer, Call, Teacher
from arm_harness.teacher.replies import Reply
from arm_harness.teacher.request import Request

GRACE_S = 2.0
"""The gateway enforces the teacher's deadline. This much later, the gateway itself counts as lost."""


@dataclass(frozen=True)
class Pending:
    request: Request
    call: Call
    deadline_s: float


class Calls:
    def __init__(self, teacher: Teacher, settings: TeacherSettings, max_calls: int, emit: Listener) -> None:
        self._settings, self._teacher, self._emit = settings, teacher, emit
        self._max_calls = max_calls if settings.max_calls is None else settings.max_calls
        self._open: dict[int, Pending] = {}
        self.by_reason: Counter[str] = Counter()
        self.tokens = 0
        self.cost_usd = 0.0
        self.estimated = False
        self.priced = True

    @property
    def count(self) -> int:
        return self.by_reason.total()

    def cap(self, max_calls: int) -> None:
        """Lower the cap on calls."""
        self._max_calls = min(self._max_calls, max_calls)

    def ask(self, request: Request, reason: str) -> Reply:
        reply = self.collect(self.submit(request, reason), wait=True)
        assert reply is not None
        return reply

    def submit(self, request: Request, reason: str) -> Pending:
        caps = (
            (self.count, self._max_calls),
            (self.tokens, self._settings.max_tokens),
            (self.cost_usd, self._settings.max_cost_usd),
        )
        if any(spent >= (math.inf if cap is None else cap) for spent, cap in caps):
            raise EpisodeOver("call_budget")
        self.by_reason[reason] += 1
        self._emit(request)
        pending = self._open[request.id] = self._start(request)
        return pending

    def collect(self, pending: Pending, *, wait: bool) -> Reply | None:
        """None only if `wait` is false and the answer has not come."""
        answer = self._poll(pending, wait=wait)
        if answer is None:
            return None
        del self._open[pending.request.id]
        self.tokens += answer.usage.tokens
        self.cost_usd += answer.usage.cost_usd
        self.estimated |= answer.usage.estimated
        self.priced &= answer.usage.priced
        self._emit(answer)
        return _reply(answer, pending.request)

    def ask_off_the_books(self, request: Request) -> Reply:
        """For --shadow: neither counted, capped nor recorded as a call."""
        answer = self._poll(self._start(request), wait=True)
        assert answer is not None
        return _reply(answer, request)

    def cancel_all(self) -> None:
        while self._open:
            self._open.popitem()[1].call.cancel()

    def _start(self, request: Request) -> Pending:
        """The teacher gets a copy, so that it cannot change the chunk that it approves."""
        deadline_s = time.monotonic() + self._settings.timeout_s + GRACE_S
        return Pending(request, self._teacher.submit(deepcopy(request)), deadline_s)

    def _poll(self, pending: Pending, *, wait: bool) -> Answer | None:
        while True:
            answer = pending.call.poll(0.1 if wait else 0.0)
            if answer is None and time.monotonic() > pending.deadline_s:
                pending.call.cancel()
                raise TeacherError(f"the teacher did not answer within {self._settings.timeout_s:g} s")
            if answer is not None or not wait:
                return answer


def _reply(answer: Answer, request: Request) -> Reply:
    if answer.reply is None or answer.error:
        raise TeacherError(answer.error or "the teacher gave no reply")
    if answer.request_id != request.id:
        raise TeacherError(f"the teacher answered request {answer.request_id}, not request {request.id}")
    return answer.reply
