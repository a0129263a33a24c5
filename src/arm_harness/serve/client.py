"""What the server needs of a client, whichever wire it speaks."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeVar

import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.sync.server import ServerConnection

from arm_harness.errors import EpisodeOver, Fault, Stopped, one_line
from arm_harness.serve.views import VIEWS_KEY, ClientView, read_views
from arm_harness.student.frames import MAX_FRAME_BYTES, MalformedFrame
from arm_harness.student.requests import Contents, read_request

STOPPED = "the server was stopped"
GUESSED_END = "guessed_end"
LATE_SCORES = 10
"""A score may wait for a person, so an episode stays open for this many times `serve.idle_s`."""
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
class ClientRequest:
    """`fields` is what the client sent for the policy, and `contents` what was found in it."""

    fields: dict[Any, Any]
    contents: Contents
    views: dict[str, ClientView]

    @staticmethod
    def read(sent: dict[Any, Any]) -> "ClientRequest":
        """Raises MalformedFrame."""
        fields = {key: value for key, value in sent.items() if key != VIEWS_KEY}
        return ClientRequest(fields, read_request(fields), read_views(sent.get(VIEWS_KEY, {})))


@dataclass(frozen=True, eq=False)
class Opening:
    """An episode's first request, and what the wire says about it.

    `fixed_rows` is set for a client that runs just so many rows of each answer, and fails on fewer.
    `rows_are` says what such a client usually takes: steps from where its arm is, or targets.
    """

    request: ClientRequest
    task: str
    benchmark: str = ""
    fixed_rows: int | None = None
    gripper_columns: tuple[int, ...] = ()
    rows_are: Literal["steps", "targets", ""] = ""


@dataclass(frozen=True, eq=False)
class ClientProgress:
    """How many rows ran, and then either the client's next request or why there is none."""

    steps: int
    then: ClientRequest | EpisodeOver | Fault
    success: bool | None = None


class Client(Protocol):
    instruction_key: str
    """Where a reworded instruction goes in a request that has none."""
    scores: bool
    """Whether the client scores its episodes, and so counts one that ends in an error as failed."""

    gives_up: bool
    """Whether the client fails an episode in which an answer is slow to come."""
    episode_id: str
    """The client's own name for the open episode, if it has given one."""

    @property
    def is_closed(self) -> bool: ...

    def wait_for_episode(self) -> Opening:
        """Raises ClientError for an unusable request, after which the next one may be waited for."""

    def send(self, answer: Any, actions: Any) -> None:
        """Answers the open request. `actions` are those in the answer."""

    def hold(self) -> None:
        """From now until the episode ends, the answers only hold the arm still."""

    def wait(self, steps: int) -> ClientProgress:
        """Until the first `steps` of the actions that were sent have run, or the episode has ended."""

    def refuse(self, reason: str) -> None:
        """Answers the open request, if there is one, with an error."""


class Channel:
    """One client's websocket. Every failure is a ClientError, or Stopped if we closed it ourselves."""

    def __init__(self, connection: ServerConnection, stopping: threading.Event) -> None:
        self._connection = connection
        self._stopping = stopping
        self.owes_answer = False
        self._end: Fault | None = None

    @property
    def is_closed(self) -> bool:
        return self._end is not None

    def close(self) -> Fault:
        """Returns why the connection has ended."""
        self._end = self._end or ClientLeft("the connection was dropped", politely=False)
        self._connection.close()
        return self._end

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
            self._end = Stopped(STOPPED)
            raise self._end
        try:
            self._connection.send(frame)
        except ConnectionClosed as closed:
            raise self._ending(closed, "the client left before its answer was ready") from None

    def _ending(self, closed: ConnectionClosed, message: str) -> Fault:
        if self._stopping.is_set():
            self._end = Stopped(STOPPED)
        elif closed.sent and closed.sent.code == CloseCode.MESSAGE_TOO_BIG:
            self._end = ClientError(
                f"the client sent a frame over the limit of {MAX_FRAME_BYTES // 2**20} MB"
            )
        else:
            self._end = ClientLeft(message, politely=closed.rcvd is not None)
        return self._end


def malformed(cause: object) -> ClientError:
    return ClientError(f"the client sent a malformed frame: {cause}")


def read_success(score: object) -> bool | None:
    """From a map such as `{"success": True}`. Raises MalformedFrame for a score that would be bent."""
    success = score.get("success") if isinstance(score, dict) else None
    if isinstance(success, np.ndarray | np.generic) and success.size == 1:
        success = success.item()
    if success is None or (isinstance(success, int | float) and success in (0, 1)):
        return None if success is None else bool(success)
    shown = one_line(repr(success), 40) if isinstance(success, int | float | str) else type(success).__name__
    raise MalformedFrame(f"its success is {shown}, not true, false, 1 or 0")
