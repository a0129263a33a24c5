"""vla-eval's benchmark runner as a client. It takes one row a message, and ends and scores each episode."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from arm_harness.errors import EpisodeOver, StudentError
from arm_harness.serve.client import Channel, ClientError, Opening, Progress, Request, malformed, read_success
from arm_harness.settings.serve import ServeSettings
from arm_harness.student import vla_eval
from arm_harness.student.adapter import ArrayPolicy
from arm_harness.student.frames import MalformedFrame
from arm_harness.student.requests import read_request
from arm_harness.student.vla_eval import Message

RUNNER_TIMEOUT_S = 30.0
"""The default of the runner's `server.timeout`, after which it gives up on an answer."""
_OWN_HELLO = vla_eval.HELLO | {
    "model_server": "arm-harness",
    "capabilities": {},
    # By default most benchmarks send neither. One that lacks these options ignores them.
    "observation_params": {"send_state": True, "send_wrist_image": True},
}


class VlaEvalWire:
    instruction_key = "task_description"
    scores = True

    def __init__(self, channel: Channel, settings: ServeSettings) -> None:
        self._channel = channel
        self._idle_s = settings.idle_s
        self._upstream: vla_eval.VlaEvalClient | None = None
        self._benchmark = ""
        self._start: dict[str, Any] | None = None
        self._seq = 0
        self._answer: Mapping[str, Any] = {}
        self._rows: Any = ()

    def greet(self, upstream: ArrayPolicy) -> None:
        """The runner speaks first, and its hello is answered when it comes."""
        if isinstance(upstream, vla_eval.VlaEvalClient):
            self._upstream = upstream

    def wait_for_episode(self) -> Opening:
        message = self._receive(wait_s=None)
        while message.type != "observation":
            message = self._receive(wait_s=None)
        request = _request(message)
        start, self._start = self._start, None
        if self._upstream:
            self._upstream.task = start
        match start:
            case {"task": {"name": str(name)}}:
                return Opening(request, task=name, benchmark=self._benchmark)
        return Opening(request, task=request.contents.instruction, benchmark=self._benchmark)

    def send(self, answer: Mapping[str, Any]) -> None:
        actions = np.asarray(answer["actions"])
        self._answer = answer
        self._rows = actions.reshape(-1, actions.shape[-1]) if actions.ndim > 1 else [answer["actions"]]
        self._send_row(0)

    def wait(self, steps: int) -> Progress:
        """The observations in the middle of a chunk get its next rows, and the policy never sees them."""
        ran = 0
        try:
            message = self._next_in_episode()
            ran += 1
            while message.type == "observation" and ran < steps:
                self._send_row(ran)
                message = self._next_in_episode()
                ran += 1
            if message.type == "observation":
                return Progress(ran, _request(message))
            return Progress(ran, EpisodeOver("finished"), success=self._end(message))
        except ClientError as error:
            return Progress(ran, error)

    def refuse(self, reason: str) -> None:
        if self._channel.owes_answer:
            self._send("error", {"error": reason})

    def _next_in_episode(self) -> Message:
        try:
            message = self._receive(self._idle_s)
        except TimeoutError:
            raise ClientError(f"the client sent nothing for {self._idle_s:g} s (serve.idle_s)") from None
        if message.type not in ("observation", "episode_end"):
            raise ClientError(f"the client dropped its episode: it sent {message.type}, and no episode_end")
        return message

    def _end(self, message: Message) -> bool | None:
        if self._upstream:
            # The episode has its score, which an upstream that fails now cannot change.
            with suppress(StudentError):
                self._upstream.end(message.payload)
        return read_success(message.payload.get("metrics", {}))

    def _receive(self, wait_s: float | None) -> Message:
        """A hello is answered here, and an episode's start is kept for its first observation."""
        message = self._channel.receive(vla_eval.unpack, wait_s)
        self._seq = message.seq
        if message.type == "hello":
            self._answer_hello(message.payload)
        elif message.type == "episode_start":
            self._start = message.payload
        elif message.type not in ("observation", "episode_end", "error"):
            raise malformed(f"its type is {message.type[:40]!r}")
        self._channel.owes_answer = message.type == "observation"
        return message

    def _answer_hello(self, hello: dict[str, Any]) -> None:
        self._benchmark = str(hello.get("benchmark", "")).rpartition(":")[2][:100]  # From `module:Class`.
        if self._upstream:
            self._upstream.hello = hello
            self._upstream.reset()
        self._send("hello", self._upstream.metadata if self._upstream else _OWN_HELLO)

    def _send_row(self, index: int) -> None:
        self._send("action", {**self._answer, "actions": self._rows[index]})

    def _send(self, kind: str, payload: dict[str, Any]) -> None:
        self._channel.send(vla_eval.pack(Message(kind, payload, self._seq)))


def _request(message: Message) -> Request:
    try:
        return Request(message.payload, read_request(message.payload))
    except MalformedFrame as error:
        raise malformed(error) from None
