"""Submit, poll and cancel, over a reviewer that answers in this process."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import replace

from arm_harness.errors import HarnessError, one_line
from arm_harness.teacher.codec import from_plain, to_plain
from arm_harness.teacher.contract import UNREPORTED, Answer, Call, InvalidReply, Reviewer, Usage
from arm_harness.teacher.replies import Reply
from arm_harness.teacher.request import Request
from arm_harness.teacher.usage import estimate_usage
from arm_harness.teacher.validity import checked
from arm_harness.util.plugins import describe_failure

MAX_COUNT = 2**31 - 1


class CheckedReviewer:
    """Holds any object's answers to the rules that a model's obey. It never raises.

    The object may return a bare reply, whose usage is then estimated.
    """

    def __init__(self, reviewer: Reviewer, guidance: str = "") -> None:
        self._reviewer = reviewer
        self._guidance = guidance

    def answer(self, request: Request) -> Answer:
        usage = Usage()
        try:
            answer = self._ask(request)
            usage = _plain_usage(answer.usage)
            if answer.request_id != request.id:
                raise InvalidReply(f"it answers request {answer.request_id}, not {request.id}")
            if answer.error or answer.reply is None:
                return _failure(request.id, one_line(answer.error or "the teacher gave no reply"), usage)
            return Answer(request.id, checked(request, from_plain(to_plain(answer.reply))), usage)
        except InvalidReply as error:
            return _failure(request.id, f"invalid reply: {one_line(error)}", usage)
        except (Exception, SystemExit) as error:
            cause = one_line(error) if isinstance(error, HarnessError) else describe_failure(error)
            return _failure(request.id, f"the teacher failed: {cause}", usage)

    def _ask(self, request: Request) -> Answer:
        given: object = self._reviewer.answer(request)
        if isinstance(given, Reply):
            return Answer(request.id, given, estimate_usage(request, given, self._guidance))
        if not isinstance(given, Answer):
            raise InvalidReply(f"answer() returned a {type(given).__name__}, not an Answer or a reply")
        return given


def _failure(request_id: int, error: str, usage: Usage) -> Answer:
    return Answer(request_id, reply=None, usage=usage, error=error)


def _plain_usage(usage: Usage) -> Usage:
    """A negative count or a NaN would slip under every cap."""
    counts = {name: getattr(usage, name) for name in ("uncached", "cached", "written", "output", "attempts")}
    if not all(0 <= value <= MAX_COUNT for value in (*counts.values(), usage.cost_usd)):
        raise InvalidReply(f"its usage must be numbers from 0 to {MAX_COUNT}")
    whole = {name: int(count) for name, count in counts.items()}
    return replace(
        usage,
        cost_usd=float(usage.cost_usd),
        estimated=bool(usage.estimated),
        priced=bool(usage.priced),
        **whole,
    )


class PendingCall:
    """Its first outcome is final: an answer that comes after the deadline or a cancel is never seen.

    `spent` says what the call has used so far.
    """

    def __init__(
        self,
        request_id: int,
        future: Future[Answer],
        timeout_s: float,
        spent: Callable[[], Usage] = lambda: UNREPORTED,
    ) -> None:
        self._spent = spent
        self._request_id = request_id
        self._future = future
        self._timeout_s = timeout_s
        self._deadline = time.monotonic() + timeout_s
        self._outcome: Future[Answer] = Future()
        self._lock = threading.Lock()
        future.add_done_callback(self._arrived)

    def poll(self, wait_s: float) -> Answer | None:
        left_s = self._deadline - time.monotonic()
        if not wait([self._outcome], max(0.0, min(wait_s, left_s))).done:
            if wait_s < left_s:
                return None
            self._give_up(late(self._timeout_s))
        return self._outcome.result()

    def cancel(self) -> None:
        self._give_up("the call was cancelled")

    def _arrived(self, future: Future[Answer]) -> None:
        if not future.cancelled() and time.monotonic() <= self._deadline:
            self._settle(future.result())

    def _give_up(self, error: str) -> None:
        self._settle(_failure(self._request_id, error, self._spent()))
        self._future.cancel()

    def _settle(self, answer: Answer) -> None:
        with self._lock:
            if not self._outcome.done():
                self._outcome.set_result(answer)


def late(timeout_s: float) -> str:
    return f"the teacher did not answer within {timeout_s:g} s (teacher.timeout_s)"


class _Finished:
    def __init__(self, answer: Answer) -> None:
        self._answer = answer

    def poll(self, wait_s: float) -> Answer | None:
        return self._answer

    def cancel(self) -> None:
        pass


class InlineTeacher:
    """For a reviewer that takes milliseconds. No clock is read, so runs repeat exactly."""

    def __init__(self, reviewer: CheckedReviewer) -> None:
        self._reviewer = reviewer

    def submit(self, request: Request) -> Call:
        return _Finished(self._reviewer.answer(request))


class DeadlineTeacher:
    """`start` begins a call elsewhere, and its future never raises."""

    def __init__(self, start: Callable[[Request], Future[Answer]], timeout_s: float) -> None:
        self._start = start
        self._timeout_s = timeout_s

    def submit(self, request: Request) -> Call:
        return PendingCall(request.id, self._start(request), self._timeout_s)
