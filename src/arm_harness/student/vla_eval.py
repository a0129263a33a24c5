"""vla-eval's wire, and a client for its model servers: numbered msgpack messages over a websocket."""

import io
import time
from dataclasses import dataclass
from typing import Any

import msgpack
import numpy as np
from PIL import Image

from arm_harness import __version__
from arm_harness.settings.student import StudentSettings
from arm_harness.student.checked import output
from arm_harness.student.frames import MAX_FRAME_BYTES, MalformedFrame, array_from, unpack_frame
from arm_harness.student.link import Link
from arm_harness.student.requests import read_request

HELLO = {"harness_version": f"arm-harness {__version__}", "protocol_version": 1}
_KEEP_HISTORY = ("VLANeXtModelServer", "MolmoBotModelServer")
"""Those of vla-eval's servers that read an observation even while they hand out rows from their buffer."""


@dataclass(frozen=True, eq=False)
class VlaEvalMessage:
    """A reply repeats its request's `seq`."""

    type: str
    payload: dict[str, Any]
    seq: int


def pack(message: VlaEvalMessage) -> bytes:
    fields = {"type": message.type, "payload": message.payload, "seq": message.seq, "timestamp": time.time()}
    frame: bytes = msgpack.packb(fields, default=_write_numpy)
    return frame


def unpack(frame: bytes) -> VlaEvalMessage:
    """Raises MalformedFrame."""
    match unpack_frame(frame, _ArrayReader()):
        case {"type": str(kind), "payload": dict(payload), "seq": int(seq)}:
            return VlaEvalMessage(kind, payload, seq)
    raise MalformedFrame("a message is a map with a type, a payload and a seq")


def _write_numpy(value: Any) -> Any:
    """Pictures go as plain arrays too. The other end reads those alike, and PNG would cost milliseconds."""
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return {"__ndarray__": True, "data": value.tobytes(), "dtype": value.dtype.str, "shape": value.shape}
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"cannot send a {type(value).__name__}")


class _ArrayReader:
    """Reads one frame's arrays. Its pictures may not unfold to more than a frame could have held."""

    def __init__(self) -> None:
        self._pixels_left = MAX_FRAME_BYTES // 3

    def __call__(self, fields: dict[Any, Any]) -> Any:
        if "__image__" in fields and fields["format"] != "raw":
            picture = Image.open(io.BytesIO(fields["data"]), formats=("PNG", "JPEG"))
            self._pixels_left -= picture.width * picture.height
            if self._pixels_left < 0:
                raise MalformedFrame(f"its pictures unfold to over {MAX_FRAME_BYTES // 2**20} MB")
            return np.asarray(picture)
        if "__image__" in fields or "__ndarray__" in fields:
            return array_from(fields["data"], fields["dtype"], fields["shape"])
        return fields


class VlaEvalClient:
    """`hello` and `task` may be set to a benchmark runner's own, which then reach the server unchanged."""

    def __init__(self, settings: StudentSettings) -> None:
        self._link = Link(settings, unpack)
        self._buffered_rows = settings.buffered_rows
        self._seq = 0
        self._in_episode = False
        self.hello: dict[str, Any] = HELLO
        self.task: dict[str, Any] | None = None
        self.metadata: dict[str, Any] = {}
        """The server's own hello."""

    def reset(self) -> None:
        """A new connection is a new session to the server, with nothing left in its buffer."""
        with self._link.exchange():
            self._connect()

    def connect(self) -> None:
        with self._link.exchange():
            if not self._link.is_open:
                self._connect()

    def infer(self, inputs: dict[str, Any]) -> dict[str, Any]:
        observation = _as_observation(inputs)
        self.connect()
        with self._link.exchange():
            if not self._in_episode:
                task = {"task": {"name": observation.get("task_description", "")}}
                self._send("episode_start", self.task or task)
                self._in_episode = True
            # A server that buffers a chunk ignores observations until it has handed out every row.
            replies = [self._ask("observation", observation, "action") for _ in range(self._buffered_rows)]
        if len(replies) == 1:
            return replies[0]
        if any(output(reply, "actions").ndim != 1 for reply in replies):
            raise self._link.failure("it sends whole chunks, so student.buffered_rows must be 1")
        return {"actions": np.array([reply["actions"] for reply in replies])}

    def end(self, result: dict[str, Any]) -> None:
        """Passes on the runner's score, which some servers record."""
        if self._in_episode and self._link.is_open:
            self._in_episode = False
            with self._link.exchange():
                self._send("episode_end", result)

    def close(self) -> None:
        self._link.close()

    def _connect(self) -> None:
        self._in_episode = False
        self._link.open()
        self.metadata = self._ask("hello", self.hello, "hello")
        server = self.metadata.get("model_server")
        if self._buffered_rows > 1 and server in _KEEP_HISTORY:
            raise self._link.failure(
                f"{server} keeps each observation as history, so student.buffered_rows must be 1"
            )

    def _send(self, kind: str, payload: dict[str, Any]) -> None:
        self._seq += 1
        self._link.send(pack(VlaEvalMessage(kind, payload, self._seq)))

    def _ask(self, kind: str, payload: dict[str, Any], reply_kind: str) -> dict[str, Any]:
        self._send(kind, payload)
        reply: VlaEvalMessage = self._link.read(self._link.receive_frame())
        if reply.type == "error":
            raise self._link.failure(str(reply.payload.get("error")))
        if (reply.type, reply.seq) != (reply_kind, self._seq):
            raise self._link.failure(f"it answered {kind} {self._seq} with {reply.type} {reply.seq}")
        return reply.payload


def _as_observation(inputs: dict[str, Any]) -> dict[str, Any]:
    """Inputs under any other keys, such as openpi's, go under the three that vla-eval's servers read."""
    if "task_description" in inputs:
        return inputs
    request = read_request(inputs)
    state = request.state.astype(np.float32)
    return {"images": request.pictures, "states": state, "task_description": request.instruction}
