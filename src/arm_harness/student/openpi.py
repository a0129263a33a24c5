"""A client for openpi's policy server: msgpack over a websocket, one reply for each request."""

import logging
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import msgpack
import numpy as np
from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect
from websockets.uri import parse_uri

from arm_harness.core.errors import StudentError, one_line
from arm_harness.settings.student import StudentSettings
from arm_harness.student.checked import late
from arm_harness.util.keys import read_key, without_key

MAX_REPLY_BYTES = 32 * 2**20

# The library's debug log prints every header, the key among them.
_QUIET = logging.Logger("openpi", logging.CRITICAL)


def pack(value: Any) -> bytes:
    data: bytes = msgpack.packb(value, default=_pack_numpy)
    return data


def unpack(data: bytes) -> Any:
    return msgpack.unpackb(data, object_hook=_unpack_numpy, strict_map_key=False)


def _pack_numpy(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {
            b"__ndarray__": True,
            b"data": value.tobytes(),
            b"dtype": value.dtype.str,
            b"shape": value.shape,
        }
    if isinstance(value, np.generic):
        return {b"__npgeneric__": True, b"data": value.item(), b"dtype": value.dtype.str}
    raise TypeError(f"cannot send a {type(value).__name__}")


def _unpack_numpy(fields: dict[Any, Any]) -> Any:
    if b"__ndarray__" in fields:
        # frombuffer refuses object types, whose bytes would be pointers.
        return np.frombuffer(fields[b"data"], np.dtype(fields[b"dtype"])).reshape(fields[b"shape"])
    return fields[b"data"] if b"__npgeneric__" in fields else fields


class OpenpiClient:
    """Replies carry no ids. So a socket that has failed once is dropped, and its late reply with it."""

    def __init__(self, settings: StudentSettings) -> None:
        self._url = settings.url
        self._timeout_s = settings.timeout_s
        self._key = read_key(settings.api_key_env, "student.api_key_env" if settings.api_key_env else "")
        self._socket: ClientConnection | None = None

    def reset(self) -> None:
        """The protocol has no reset. A new connection is the nearest thing, and finds a dead server early."""
        self.close()
        with self._deadline() as deadline:
            self._connect(deadline)

    def infer(self, inputs: dict[str, Any]) -> Any:
        with self._deadline() as deadline:
            connection = self._socket or self._connect(deadline)
            with suppress(TimeoutError):
                self._receive(connection, 0.0)
                raise StudentError(f"the openpi server at {self._url} sent a reply that nobody asked for")
            # A send has no time-out of its own, and blocks once a server stops reading.
            watchdog = threading.Timer(deadline - time.monotonic(), _cut, (connection,))
            watchdog.daemon = True
            watchdog.start()
            try:
                connection.send(pack(inputs))
                return self._receive(connection, deadline - time.monotonic())
            finally:
                watchdog.cancel()

    def close(self) -> None:
        connection, self._socket = self._socket, None
        if connection:
            connection.close()

    def _connect(self, deadline: float) -> ClientConnection:
        address = parse_uri(self._url)
        # With a socket of our own the library follows no redirect and no proxy, so the key goes only here.
        link = socket.create_connection((address.host, address.port), self._timeout_s)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        link.settimeout(None)
        self._socket = connect(
            self._url,
            sock=link,
            additional_headers={"Authorization": f"Api-Key {self._key}"} if self._key else None,
            compression=None,
            max_size=MAX_REPLY_BYTES,
            open_timeout=max(deadline - time.monotonic(), 1e-3),
            # The server cannot answer a ping while its model runs, and its first run may take minutes.
            ping_interval=None,
            close_timeout=0.2,
            logger=_QUIET,
        ).__enter__()
        self._receive(self._socket, deadline - time.monotonic())  # Its metadata.
        return self._socket

    def _receive(self, connection: ClientConnection, wait_s: float) -> Any:
        frame = connection.recv(max(wait_s, 0.0))
        if isinstance(frame, str):
            # It is a traceback, whose end says the most.
            cause = one_line(without_key(frame, self._key)[-300:])
            raise StudentError(f"the openpi server at {self._url} failed: {cause}")
        try:
            return unpack(frame)
        except (ValueError, TypeError, LookupError, SyntaxError, msgpack.UnpackException):
            raise StudentError(f"the server at {self._url} did not answer in openpi's format") from None

    @contextmanager
    def _deadline(self) -> Iterator[float]:
        deadline = time.monotonic() + self._timeout_s
        try:
            yield deadline
        except BaseException as error:
            if self._socket:
                _cut(self._socket)
            self.close()
            if not isinstance(error, OSError | WebSocketException):
                raise
            if isinstance(error, TimeoutError) or time.monotonic() >= deadline:
                raise StudentError(late(self._timeout_s)) from None
            cause = one_line(without_key(str(error), self._key))
            raise StudentError(f"cannot talk to the openpi server at {self._url}: {cause}") from None


def _cut(connection: ClientConnection) -> None:
    with suppress(OSError):
        connection.socket.shutdown(socket.SHUT_RDWR)
