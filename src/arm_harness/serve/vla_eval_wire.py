"""vla-eval's benchmark runner as a client. It takes one row a message, and ends and scores each episode."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from arm_harness.errors import EpisodeOver, StudentError
from arm_harness.serve.client import (
    LATE_SCORES,
    Channel,
    ClientError,
    ClientLeft,
    ClientProgress,
    ClientRequest,
    Opening,
    malformed,
    read_success,
)
from arm_harness.settings.serve import ServeSettings
from arm_harness.student import vla_eval
from arm_harness.student.adapter import ArrayPolicy
from arm_harness.student.frames import MalformedFrame
from arm_harness.student.vla_eval import VlaEvalMessage

RUNNER_TIMEOUT_S = 30.0
"""The default of the runner's `server.timeout`, after which it gives up on an answer."""
_OWN_HELLO = vla_eval.HELLO | {
    "model_server": "arm-harness",
    "capabilities": {},
    # By default most benchmarks send no state and no wrist picture, and LIBERO turns a rotation's sign
    # away from robosuite's, on which policies are trained. One that lacks these options ignores them.
    "observation_params": {"send_state": True, "send_wrist_image": True, "quat_no_antipodal": True},
}


class VlaEvalWire:
    instruction_key = "task_description"
    scores = gives_up = True

    def __init__(self, channel: Channel, upstream: ArrayPolicy, settings: ServeSettings) -> None:
        self._channel = channel
        self._patience_s = LATE_SCORES * settings.idle_s
        self._upstream = upstream if isinstance(upstream, vla_eval.VlaEvalClient) else None
        self._benchmark = ""
        self._start: dict[str, Any] | None = None
        self._seq = 0
        self._answer: Mapping[str, Any] = {}
        self._rows: Any = ()
        self.episode_id = ""

    @property
    def is_closed(self) -> bool:
        return self._channel.is_closed

    def wait_for_episode(self) -> Opening:
        while (message := self._receive(wait_s=None)).type != "observation":
            if message.type == "episode_end":
                raise ClientError("its score was not kept, because no episode is open")
        request = _request(message)
        start, self._start = self._start, None
        if self._upstream:
            self._upstream.task = start
        task = (start or {}).get("task")
        task = task if isinstance(task, dict) else {}
        own_id = task.get("episode_id", task.get("episode_idx"))
        # Two of a suite's tasks may have one name.
        parts = [task[key] for key in ("suite", "task_id") if key in task] + [own_id]
        is_usable = all(isinstance(part, int | str) for part in parts)
        self.episode_id = "/".join(map(str, parts))[:200] if is_usable else ""
        name = task["name"] if isinstance(task.get("name"), str) else request.contents.instruction
        return Opening(request, task=name, benchmark=self._benchmark, rows_are="steps")

    def send(self, answer: Any, actions: Any) -> None:
        rows = np.asarray(actions)
        # The rows may be under any key, and only one of them at a time may go out.
        extras = answer.items() if isinstance(answer, Mapping) else ()
        self._answer = {key: value for key, value in extras if value is not actions}
        self._rows = rows.reshape(-1, rows.shape[-1]) if rows.ndim > 1 else [actions]
        self._send_row(0)

    def hold(self) -> None:
        """The runner ends its episode itself."""

    def wait(self, steps: int) -> ClientProgress:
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
                return ClientProgress(ran, _request(message))
            return ClientProgress(ran, EpisodeOver("finished"), success=self._end(message))
        except MalformedFrame as error:
            return ClientProgress(ran, malformed(error))
        except ClientLeft as error:
            return ClientProgress(ran, error)
        except ClientError as error:
            # The runner lives on, and counts an episode that ended in an error as failed.
            return ClientProgress(ran, error, success=False)

    def refuse(self, reason: str) -> None:
        if self._channel.owes_answer:
            self._send("error", {"error": reason})

    def _next_in_episode(self) -> VlaEvalMessage:
        try:
            message = self._receive(self._patience_s)
        except TimeoutError:
            raise ClientError(
                f"the client sent nothing for {self._patience_s:g} s; see serve.idle_s"
            ) from None
        if message.type not in ("observation", "episode_end"):
            raise ClientError(f"the client dropped its episode: it sent {message.type}, and no episode_end")
        return message

    def _end(self, message: VlaEvalMessage) -> bool | None:
        if self._upstream:
            # The episode has its score, which an upstream that fails now cannot change.
            with suppress(StudentError):
                self._upstream.end(message.payload)
        return read_success(message.payload.get("metrics", {}))

    def _receive(self, wait_s: float | None) -> VlaEvalMessage:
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
            try:
                self._upstream.reset()
            except StudentError as error:
                self._send("error", {"error": f"arm-harness: {error}"})
                raise ClientError(f"its hello could not be passed on: {error}") from None
        self._send("hello", self._upstream.metadata if self._upstream else _OWN_HELLO)

    def _send_row(self, index: int) -> None:
        self._send("action", {**self._answer, "actions": self._rows[index]})

    def _send(self, kind: str, payload: dict[str, Any]) -> None:
        self._channel.send(vla_eval.pack(VlaEvalMessage(kind, payload, self._seq)))


def _request(message: VlaEvalMessage) -> ClientRequest:
    try:
        return ClientRequest.read(message.payload)
    except MalformedFrame as error:
        raise malformed(error) from None
