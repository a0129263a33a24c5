"""How the episode loop talks to a teacher: submit, poll, cancel."""

from dataclasses import dataclass
from typing import Protocol

from arm_harness.errors import TeacherError
from arm_harness.teacher.replies import Reply
from arm_harness.teacher.request import Request


class InvalidReply(TeacherError):
    """What came back is not a reply to this request."""


@dataclass(frozen=True)
class Usage:
    """What one call cost, retries included. The three input counts do not overlap.

    If the model has no known price, `priced` is false and `cost_usd` says nothing.
    """

    uncached: int = 0
    cached: int = 0
    written: int = 0
    output: int = 0
    attempts: int = 1
    cost_usd: float = 0.0
    estimated: bool = False
    priced: bool = True

    @property
    def tokens(self) -> int:
        return self.uncached + self.cached + self.written + self.output


class FailedCall(TeacherError):
    """A call that gave nothing to use, and is paid for all the same."""

    def __init__(self, message: str, usage: Usage) -> None:
        super().__init__(message)
        self.usage = usage


UNREPORTED = Usage(estimated=True)
"""The usage of a call that was given up. Whoever keeps the bill puts an estimate in its place."""


@dataclass(frozen=True)
class Answer:
    """The end of a call: a reply, or an `error` and no reply. Either way its usage counts.

    A request holds one chunk and one observation, so `request_id` binds an approval to both.
    """

    request_id: int
    reply: Reply | None
    usage: Usage
    error: str = ""


class Reviewer(Protocol):
    """A back end. This is all that a user's own teacher needs."""

    def answer(self, request: Request) -> Answer | Reply:
        """The usage of a bare reply is estimated."""


class Call(Protocol):
    def poll(self, wait_s: float) -> Answer | None:
        """The answer, or None if it has not come within `wait_s`."""

    def cancel(self) -> None:
        """Give up. A late answer is dropped, and `poll` then gives an error with the usage so far."""


class Teacher(Protocol):
    def submit(self, request: Request) -> Call: ...
