"""What the server needs of a client, whichever wire it speaks."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.sync.server import ServerConnection

from arm_harness.errors import EpisodeOver, Fault, Stopped
from arm_harness.student.adapter import ArrayPolicy
from arm_harness.student.frames import MAX_FRAME_BYTES, MalformedFrame
from arm_harness.student.requests import Contents

STOPPED = "the server was stopped"
T = TypeVar("T")


class ClientError(Fault):
    """The client died, fell silent, or sent something unusable."""

    end_reason = "client_error"


class ClientLeft(ClientError):
    """The connection is closed. `politely` says that the client closed it on purpose."""

    def __init__(self, message: str, *, politely: bool) -> None:
        super().__init__(message)
        self.politely = politely


@dataclass(frozen=True, eq=False)
class Request:
    """`fields` is what the client sent, and `contents` what was found in it."""

    fields: dict[Any, Any]
    contents: Contents


@dataclass(frozen=True, eq=False)
class Opening:
    """An episode's first request, and what the wire says about it.

    `fixed_rows` is set for a client that runs just so many rows of each answer, and fails on fewer.
    """

    request: Request
    task: str
    benchmark: str = ""
    fixed_rows: int | None = None
    gripper_columns: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Progress:
    """How many rows ran, and then either the client's next request or why there is none."""

    steps: int
    then: Request | EpisodeOver | Fault
    success: bool | None = None


class Client(Protocol):
    instruction_key: str
    """Where a reworded instruction goes in a request that has none."""
    scores: bool
    """Whether the client scores its episodes, and so counts one that ends in an error as failed."""

    def greet(self, upstream: ArrayPolicy) -> None:
        """Opens the conversation, with the upstream's own greeting if that is on the same wire."""

    def wait_for_episode(self) -> Opening:
        """Raises ClientError for an unusable request, after which the next one may be waited for."""

    def send(self, answer: Mapping[str, Any]) -> None:
        """Answers the open request."""

    def wait(self, steps: int) -> Progress:
        """Until the first `steps` of the actions that were sent have run, or the episode has ended."""

    def refuse(self, reason: str) -> None:
        """Answers the open request, if there is one, with an error."""


class Channel:
    """One client's websocket. Every failure is a ClientError, or Stopped if we closed it ourselves."""

    def __init__(self, connection: ServerConnection, stopping: threading.Event) -> None:
        self._connection = connection
        self._stopping = stopping
        self.owes_answer = False
        self.is_closed = False

    def receive(self, read: Callable[[bytes], T], wait_s: float | None) -> T:
        """Raises TimeoutError after `wait_s`."""
        try:
            frame = self._connection.recv(wait_s)
        except ConnectionClosed as closed:
            raise self._ending(closed, "the client left") from None
        self.owes_answer = True
        if isinstance(frame, str):
            raise malformed("it is text, not msgpack")
        try:
            return read(frame)
        except MalformedFrame as error:
            raise malformed(error) from None

    def send(self, frame: bytes | str) -> None:
        self.owes_answer = False
        if self._stopping.is_set():
            self.is_closed = True
            raise Stopped(STOPPED)
        try:
            self._connection.send(frame)
        except ConnectionClosed as closed:
            raise self._ending(closed, "the client left before its answer was ready") from None

    def _ending(self, closed: ConnectionClosed, message: str) -> Fault:
        self.is_closed = True
        if self._stopping.is_set():
            return Stopped(STOPPED)
        if closed.sent and closed.sent.code == CloseCode.MESSAGE_TOO_BIG:
            return ClientError(f"the client sent a frame over the limit of {MAX_FRAME_BYTES // 2**20} MB")
        return ClientLeft(message, politely=closed.rcvd is not None)


def malformed(cause: object) -> ClientError:
    return ClientError(f"the client sent a malformed frame: {cause}")


def read_success(score: object) -> bool | None:
    """From a map such as `{"success": True}`. Anything else leaves the episode unscored."""
    success = score.get("success") if isinstance(score, dict) else None
    return bool(success) if isinstance(success, int | float | np.number | np.bool_) else None
