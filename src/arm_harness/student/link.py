"""A websocket to a policy server, on which every wait has a deadline."""

import logging
import socket
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.protocol import State
from websockets.sync.client import connect
from websockets.sync.connection import Connection
from websockets.uri import parse_uri

from arm_harness.errors import StudentError, one_line
from arm_harness.settings.student import StudentSettings
from arm_harness.student.checked import Unreachable, late
from arm_harness.student.frames import MAX_FRAME_BYTES, MalformedFrame
from arm_harness.util.keys import read_key, without_key

# The library's debug log prints every header, the key among them.
_QUIET = logging.Logger("student", logging.CRITICAL)


class Link:
    """A socket that has failed once is dropped, so that its late reply can never pass for the next one."""

    def __init__(self, settings: StudentSettings, unpack: Callable[[bytes], Any]) -> None:
        self._url = settings.url
        self._wire = settings.backend
        self._timeout_s = settings.timeout_s
        self._key = read_key(settings.api_key_env, "student.api_key_env" if settings.api_key_env else "")
        self._unpack = unpack
        self._socket: Connection | None = None
        self._deadline = 0.0

    @property
    def is_open(self) -> bool:
        return self._socket is not None

    @contextmanager
    def exchange(self) -> Iterator[None]:
        """Everything inside shares one deadline, and any failure of the socket is a StudentError."""
        self._deadline = time.monotonic() + self._timeout_s
        try:
            yield
        except BaseException as error:
            if self._socket:
                _cut(self._socket)
            self.close()
            if not isinstance(error, OSError | WebSocketException):
                raise
            if isinstance(error, TimeoutError) or self._left_s() == 0:
                raise StudentError(late(self._timeout_s)) from None
            cause = one_line(without_key(str(error), self._key))
            fault = Unreachable if isinstance(error, ConnectionRefusedError) else StudentError
            raise fault(f"cannot talk to the {self._wire} server at {self._url}: {cause}") from None

    def open(self) -> None:
        self.close()
        address = parse_uri(self._url)
        # With a socket of our own the library follows no redirect and no proxy, so the key goes only here.
        plain = socket.create_connection((address.host, address.port), self._timeout_s)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        plain.settimeout(None)
        limit_sends(plain, self._timeout_s)
        self._socket = connect(
            self._url,
            sock=plain,
            additional_headers={"Authorization": f"Api-Key {self._key}"} if self._key else None,
            compression=None,
            max_size=MAX_FRAME_BYTES,
            open_timeout=max(self._left_s(), 1e-3),
            # The server cannot answer a ping while its model runs, and its first run may take minutes.
            ping_interval=None,
            close_timeout=0.2,
            logger=_QUIET,
        ).__enter__()

    def send(self, frame: bytes) -> None:
        assert self._socket is not None
        self._socket.send(frame)

    def receive_frame(self) -> bytes | str:
        assert self._socket is not None
        return self._socket.recv(self._left_s())

    def read(self, frame: bytes | str) -> Any:
        if isinstance(frame, str):
            raise self.failure(frame)
        try:
            return self._unpack(frame)
        except MalformedFrame as error:
            raise StudentError(
                f"the server at {self._url} did not answer in {self._wire}'s format: {error}"
            ) from None

    def is_ready(self) -> bool:
        """Whether it is still open. A reply that is already waiting would be taken for the next one."""
        if self._socket is None or self._socket.state is not State.OPEN:
            return False
        try:
            self._socket.recv(0.0)
        except TimeoutError:
            return True
        except ConnectionClosed:
            return False
        raise self.failure("it sent a reply that nobody asked for")

    def failure(self, text: str) -> StudentError:
        """Only the end of the server's text is kept, since that is where a traceback names its cause."""
        cause = one_line(without_key(text, self._key)[-300:])
        return StudentError(f"the {self._wire} server at {self._url} failed: {cause}")

    def close(self) -> None:
        connection, self._socket = self._socket, None
        if connection:
            connection.close()

    def _left_s(self) -> float:
        return max(self._deadline - time.monotonic(), 0.0)


def limit_sends(plain: socket.socket, timeout_s: float) -> None:
    """Makes a send fail within `timeout_s` of when the other end stops reading. The library's never would.

    A write that stalls first returns what it has sent, and only the next one fails, so each gets half.
    """
    seconds, microseconds = divmod(max(1, round(timeout_s / 2 * 1e6)), 10**6)
    plain.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", seconds, microseconds))


def _cut(connection: Connection) -> None:
    with suppress(OSError):
        connection.socket.shutdown(socket.SHUT_RDWR)
