"""openpi's wire, and a client for its policy server: one msgpack reply for each request, over a websocket."""

from typing import Any

import msgpack
import numpy as np

from arm_harness.settings.student import StudentSettings
from arm_harness.student.frames import array_from, unpack_frame
from arm_harness.student.link import Link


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


class OpenpiClient:
    def __init__(self, settings: StudentSettings) -> None:
        self._link = Link(settings, unpack)
        self.metadata: Any = {}
        """What the server said when it was last connected to."""

    def reset(self) -> None:
        """The protocol has no reset. A new connection is the nearest thing, and finds a dead server early."""
        with self._link.exchange():
            self._connect()

    def infer(self, inputs: dict[str, Any]) -> Any:
        with self._link.exchange():
            if not self._link.is_open:
                self._connect()
            self._link.expect_silence()
            self._link.send(pack(inputs))
            return self._link.receive()

    def close(self) -> None:
        self._link.close()

    def _connect(self) -> None:
        self._link.open()
        self.metadata = self._link.receive()
