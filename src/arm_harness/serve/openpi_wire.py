"""A client on openpi's wire, which has no episodes: this decides where one ends and the next begins."""

from collections.abc import Mapping
from typing import Any

from arm_harness.errors import EpisodeOver
from arm_harness.serve.client import (
    Channel,
    ClientError,
    ClientLeft,
    Opening,
    Progress,
    Request,
    read_success,
)
from arm_harness.serve.resets import ResetDetector
from arm_harness.settings.serve import ServeSettings
from arm_harness.student import openpi
from arm_harness.student.adapter import ArrayPolicy
from arm_harness.student.frames import MalformedFrame
from arm_harness.student.requests import read_request

END_KEY = "episode_end"
"""A client may send `{"episode_end": {"success": True}}`. It never reaches the policy."""


class OpenpiWire:
    instruction_key = "prompt"

    def __init__(self, channel: Channel, settings: ServeSettings, rows: int | None) -> None:
        self._channel = channel
        self._settings = settings
        self._rows = rows
        self._opens_next: Request | None = None
        self._instruction = ""
        self._resets: ResetDetector | None = None
        self.scores = False

    def greet(self, upstream: ArrayPolicy) -> None:
        if isinstance(upstream, openpi.OpenpiClient):
            upstream.reset()
            self._channel.send(openpi.pack(upstream.metadata))
        else:
            self._channel.send(openpi.pack({}))

    def wait_for_episode(self) -> Opening:
        request, self._opens_next = self._opens_next, None
        while request is None:
            received = self._receive(wait_s=None)
            request = received if isinstance(received, Request) else None
        self._instruction = request.contents.instruction
        guess = self._settings.detect_resets and not self.scores
        self._resets = ResetDetector(request.contents.state) if guess else None
        usual_rows, gripper_columns = _usual_client(request)
        return Opening(
            request,
            task=self._instruction,
            fixed_rows=self._rows or usual_rows,
            gripper_columns=gripper_columns,
        )

    def send(self, answer: Mapping[str, Any]) -> None:
        self._channel.send(openpi.pack(dict(answer)))

    def wait(self, steps: int) -> Progress:
        """The wire does not say how much of an episode's last chunk ran, so all of it is counted."""
        try:
            received = self._receive(self._settings.idle_s)
        except TimeoutError:
            return Progress(steps, EpisodeOver("client_left"))
        except ClientLeft as left:
            # openpi's own clients never close their connection. They just exit.
            return Progress(steps, EpisodeOver("finished" if left.politely else "client_left"))
        except ClientError as error:
            return Progress(steps, error)
        if not isinstance(received, Request):
            return Progress(steps, EpisodeOver("finished"), success=received)
        if self._begins_episode(received):
            self._opens_next = received
            return Progress(steps, EpisodeOver("finished"))
        return Progress(steps, received)

    def refuse(self, reason: str) -> None:
        """The connection stays open, as openpi's LIBERO client goes on to its next episode with it."""
        if self._channel.owes_answer and self._opens_next is None:
            self._channel.send(reason)

    def _begins_episode(self, request: Request) -> bool:
        if self.scores:
            return False
        if request.contents.instruction != self._instruction:
            return True
        return self._resets is not None and self._resets.is_reset(request.contents.state)

    def _receive(self, wait_s: float | None) -> Request | bool | None:
        """A request, or the score with which the client ends its episode."""
        received = self._channel.receive(_read, wait_s)
        if not isinstance(received, Request):
            self.scores = True
            self._channel.send(openpi.pack({}))
        return received


def _read(frame: bytes) -> Request | bool | None:
    fields = openpi.unpack(frame)
    if not isinstance(fields, dict):
        raise MalformedFrame(f"a request is a map, not a {type(fields).__name__}")
    if END_KEY in fields:
        return read_success(fields[END_KEY])
    return Request(fields, read_request(fields))


def _usual_client(request: Request) -> tuple[int | None, tuple[int, ...]]:
    """If one of openpi's example clients sends such requests: the rows that it runs, and its grippers."""
    keys, contents = request.fields.keys(), request.contents
    if {"observation/image", "observation/wrist_image"} <= keys and len(contents.state) == 8:
        return 5, (6,)  # LIBERO
    if {"observation/exterior_image_1_left", "observation/joint_position"} <= keys:
        return 8, (7,)  # DROID
    if "cam_high" in contents.pictures and len(contents.state) == 14:
        is_simulated = len(contents.pictures) == 1
        return (10 if is_simulated else 25), (6, 13)  # ALOHA
    return None, ()
