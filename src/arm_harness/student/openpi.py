"""openpi's wire, and a client for its policy server: one msgpack reply for each request, over a websocket."""

from typing import Any

import msgpack
import numpy as np

from arm_harness.settings.student import StudentSettings
from arm_harness.student.frames import array_from, unpack_frame
from arm_harness.student.link import Link
from arm_harness.student.requests import text_of


def pack(value: Any) -> bytes:
    frame: bytes = msgpack.packb(value, default=_write_numpy)
    return frame


def unpack(frame: bytes) -> Any:
    """Raises MalformedFrame."""
    return unpack_frame(frame, _read_numpy)


def _write_numpy(value: Any) -> Any:
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return {
            b"__ndarray__": True,
            b"data": value.tobytes(),
            b"dtype": value.dtype.str,
            b"shape": value.shape,
        }
    if isinstance(value, np.generic):
        return {b"__npgeneric__": True, b"data": value.item(), b"dtype": value.dtype.str}
    raise TypeError(f"cannot send a {type(value).__name__}")


def _read_numpy(fields: dict[Any, Any]) -> Any:
    if b"__ndarray__" in fields:
        return array_from(fields[b"data"], fields[b"dtype"], fields[b"shape"])
    if b"__npgeneric__" in fields:
        dtype = np.dtype(fields[b"dtype"])
        return dtype.type(fields[b"data"]) if dtype.kind in "biuf" else fields[b"data"]
    return fields


def reported_error(answer: Any) -> str:
    """Servers that speak a dialect of this wire report a failure in a map, and keep the connection."""
    match answer:
        case {"error": {"message": str(cause)}} | {"error": str(cause)} if cause:
            return cause
        case {"status": "error"} | {"type": "error"} | {"ok": False} | {"error": True}:
            return text_of(answer.get("message")) or "it gave no cause"
    return ""


class OpenpiClient:
    def __init__(self, settings: StudentSettings) -> None:
        self._link = Link(settings, unpack)
        self.metadata: Any = {}
        """What the server said when it was last connected to."""
        self.keeps_connection = False
        """Set for a client of our own, whose server may keep what it was told on the connection."""
        self.error_frame = b""
        """The latest answer, if it was a map that reports a failure."""

    def reset(self) -> None:
        """The protocol has no reset. A new connection is the nearest thing, and finds a dead server early."""
        if not self.keeps_connection:
            self.close()
        self.connect()

    def connect(self) -> None:
        with self._link.exchange():
            if not self._link.is_ready():
                self._link.open()
                self.metadata = self._link.read(self._link.receive_frame())

    def infer(self, inputs: dict[str, Any]) -> Any:
        """A server may hang up on a connection that is idle, as during a long review."""
        was_open, metadata = self._link.is_open, self.metadata
        self.connect()
        if was_open and self.metadata is not metadata and pack(self.metadata) != pack(metadata):
            raise self._link.failure("it came back with other metadata in the middle of an episode")
        with self._link.exchange():
            self._link.send(pack(inputs))
            frame = self._link.receive_frame()
            answer = self._link.read(frame)
        cause = reported_error(answer)
        self.error_frame = frame if cause and isinstance(frame, bytes) else b""
        if cause:
            raise self._link.failure(cause)
        return answer

    def relay(self, message: dict[Any, Any]) -> bytes | str:
        """The server's reply to a message that asks for no actions, as it came."""
        self.connect()
        with self._link.exchange():
            self._link.send(pack(message))
            return self._link.receive_frame()

    def close(self) -> None:
        self._link.close()
