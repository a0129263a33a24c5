"""An episode's calls to the teacher: their caps, their deadline and their cost."""

import time
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property

from arm_harness.errors import EpisodeOver, TeacherError
from arm_harness.harness.budget import Budget
from arm_harness.harness.events import Listener
from arm_harness.settings.teacher import TeacherSettings
from arm_harness.teacher.contract import UNREPORTED, Answer, Call, Teacher, Usage
from arm_harness.teacher.prices import Price, find_price
from arm_harness.teacher.prompt import render
from arm_harness.teacher.replies import Reply
from arm_harness.teacher.request import Request
from arm_harness.teacher.usage import estimate_usage, most_usage

GRACE_S = 2.0
"""The gateway enforces the teacher's deadline. This much later, the gateway itself counts as lost."""
SHADOW = "shadow"
"""The reason of a call that only measures. It is paid for like any other, and no listener hears of it."""


@dataclass(frozen=True)
class Pending:
    request: Request
    reason: str
    call: Call
    deadline_s: float
    set_aside_usd: float
    attempt_usd: float


@dataclass
class Bill:
    """What some calls cost. If a model has no known price, `priced` is false and `cost_usd` says nothing."""

    calls: int = 0
    tokens: int = 0
    cost_usd: float = 0.0
    estimated: bool = False
    priced: bool = True

    def add(self, usage: Usage) -> None:
        self.tokens += usage.tokens
        self.cost_usd += usage.cost_usd
        self.estimated |= usage.estimated
        self.priced &= usage.priced

    def __str__(self) -> str:
        mark = "~" if self.estimated else ""
        cost = f"{mark}${self.cost_usd:.2f}" if self.priced else "cost unknown"
        return f"{self.calls:,} calls, {mark}{self.tokens:,} tokens, {cost}"

    def __add__(self, other: "Bill") -> "Bill":
        return Bill(
            calls=self.calls + other.calls,
            tokens=self.tokens + other.tokens,
            cost_usd=self.cost_usd + other.cost_usd,
            estimated=self.estimated or other.estimated,
            priced=self.priced and other.priced,
        )


class Calls:
    """`bill` has every call, and `shadow` the part of it that only measured. `by_reason` has the rest.

    The caps in the settings hold for the whole bill. `task_calls` is a condition of the task, which
    measuring must not change.
    """

    def __init__(
        self,
        teacher: Teacher,
        settings: TeacherSettings,
        task_calls: int,
        emit: Listener,
        budget: Budget | None = None,
    ) -> None:
        self._budget = budget or Budget()
        self._settings, self._teacher, self._emit = settings, teacher, emit
        self._task_calls = task_calls if settings.max_calls is None else settings.max_calls
        self._open: dict[int, Pending] = {}
        self._dearest_usd = 0.0
        self.by_reason: Counter[str] = Counter()
        self.bill, self.shadow = Bill(), Bill()

    @property
    def count(self) -> int:
        return self.by_reason.total()

    def cap(self, max_calls: int) -> None:
        """Lower the cap on calls."""
        self._task_calls = min(self._task_calls, max_calls)

    def ask(self, request: Request, reason: str) -> Reply:
        reply = self.collect(self.submit(request, reason), wait=True)
        assert reply is not None
        return reply

    def submit(self, request: Request, reason: str) -> Pending:
        settings, bill = self._settings, self.bill
        caps = (
            (self.count, None if reason == SHADOW else self._task_calls),
            (bill.calls, settings.max_calls),
            (bill.tokens, settings.max_tokens),
            (bill.cost_usd + len(self._open) * self._dearest_usd, settings.max_cost_usd),
        )
        if any(cap is not None and spent >= cap for spent, cap in caps):
            raise EpisodeOver("call_budget")
        attempt_usd, set_aside_usd = self._set_aside(request)
        try:
            call = self._start(request, reason, set_aside_usd)
        except BaseException:
            self._budget.settle(set_aside_usd, set_aside_usd)  # It may have been sent.
            raise
        deadline_s = time.monotonic() + settings.timeout_s + GRACE_S
        pending = self._open[request.id] = Pending(
            request, reason, call, deadline_s, set_aside_usd, attempt_usd
        )
        return pending

    def _start(self, request: Request, reason: str, set_aside_usd: float) -> Call:
        """The teacher gets a copy, so that it cannot change the chunk that it approves."""
        if reason == SHADOW:
            self.shadow.calls += 1
        else:
            self._emit(request)
            self.by_reason[reason] += 1
        self.bill.calls += 1
        return self._teacher.submit(replace(deepcopy(request), max_cost_usd=set_aside_usd or None))

    @cached_property
    def _price(self) -> Price | None:
        return find_price(self._settings)

    def _set_aside(self, request: Request) -> tuple[float, float]:
        """The most that one attempt can cost, and what the budget holds for the whole call."""
        settings = self._settings
        if self._budget.limit_usd is None:
            return 0.0, 0.0
        assert self._price is not None
        if settings.provider == "builtin":  # Its bill is this very estimate.
            worst = replace(
                estimate_usage(request, None, settings.guidance), output=settings.max_output_tokens
            )
        else:
            worst = most_usage(render(request, settings.guidance), settings.max_output_tokens)
        attempt_usd, own_usd = (
            self._price.most_usd(worst),
            sum(each.set_aside_usd for each in self._open.values()),
        )
        patience_s = settings.timeout_s + GRACE_S
        return attempt_usd, self._budget.set_aside(attempt_usd, own_usd=own_usd, patience_s=patience_s)

    def collect(self, pending: Pending, *, wait: bool) -> Reply | None:
        """None only if `wait` is false and the answer has not come."""
        answer = self._poll(pending, wait=wait)
        if answer is None:
            return None
        answer = replace(answer, usage=self._close(pending, answer.usage))
        if pending.reason != SHADOW:
            self._emit(answer)
        return _reply(answer, pending.request)

    def cancel_all(self) -> None:
        for pending in list(self._open.values()):
            pending.call.cancel()
            answer = pending.call.poll(0.0)
            self._close(pending, answer.usage if answer else UNREPORTED)

    def _poll(self, pending: Pending, *, wait: bool) -> Answer | None:
        while True:
            answer = pending.call.poll(0.1 if wait else 0.0)
            if answer is None and time.monotonic() > pending.deadline_s:
                pending.call.cancel()
                late = f"the teacher did not answer within {self._settings.timeout_s:g} s"
                return Answer(pending.request.id, None, UNREPORTED, late)
            if answer is not None or not wait:
                return answer

    def _close(self, pending: Pending, usage: Usage) -> Usage:
        # What a provider has not told us, it may still bill. The budget takes that at its worst.
        unknown_usd = 0.0
        if usage == UNREPORTED:
            usage, unknown_usd = self._guess(pending.request), pending.set_aside_usd
        elif usage.estimated and self._settings.is_language_model:
            unknown_usd = min(pending.set_aside_usd, usage.attempts * pending.attempt_usd)
        if usage.tokens and not usage.cost_usd and self._price:
            usage = replace(usage, cost_usd=self._price.cost_usd(usage))
        del self._open[pending.request.id]
        self._budget.settle(pending.set_aside_usd, max(usage.cost_usd, unknown_usd))
        self._dearest_usd = max(self._dearest_usd, usage.cost_usd)
        self.bill.add(usage)
        if pending.reason == SHADOW:
            self.shadow.add(usage)
        return usage

    def _guess(self, request: Request) -> Usage:
        """A provider bills a call that we gave up on: at least its prompt, and maybe as much as any other."""
        settings = self._settings
        if settings.provider == "human":
            return Usage()
        usage = replace(estimate_usage(request, None, settings.guidance), cost_usd=self._dearest_usd)
        if not settings.is_language_model:
            return usage
        if self._price is None:
            return replace(usage, priced=False)
        return replace(usage, cost_usd=max(usage.cost_usd, self._price.cost_usd(usage)))


def _reply(answer: Answer, request: Request) -> Reply:
    if answer.reply is None or answer.error:
        raise TeacherError(answer.error or "the teacher gave no reply")
    if answer.request_id != request.id:
        raise TeacherError(f"the teacher answered request {answer.request_id}, not request {request.id}")
    return answer.reply
