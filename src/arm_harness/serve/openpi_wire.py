"""A client on openpi's wire, which has no episodes: this decides where one ends and the next begins."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from arm_harness.errors import EpisodeOver, StudentError
from arm_harness.serve.client import (
    GUESSED_END,
    LATE_SCORES,
    ClientError,
    ClientLeft,
    ClientProgress,
    Opening,
)
from arm_harness.serve.openpi_messages import Message
from arm_harness.serve.resets import HeldWorld, ResetDetector
from arm_harness.serve.turns import Lane
from arm_harness.settings.serve import ServeSettings
from arm_harness.student import openpi
from arm_harness.student.adapter import ArrayPolicy
from arm_harness.student.frames import MalformedFrame
from arm_harness.student.outputs import action_rows

MAX_HELD_ROWS = 1000
"""A reset can go unnoticed, so a client that never says where episodes end is not held for ever."""


class OpenpiWire:
    instruction_key = "prompt"
    gives_up = False

    def __init__(self, lane: Lane, upstream: ArrayPolicy, settings: ServeSettings, rows: int | None) -> None:
        self._lane = lane
        self._upstream = upstream if isinstance(upstream, openpi.OpenpiClient) else None
        if self._upstream:
            self._upstream.keeps_connection = True
        self._settings = settings
        self._rows = rows
        self._first: Message | None = None
        self._opens_next: Message | None = None
        self._instruction = ""
        self._resets: ResetDetector | None = None
        self._held: HeldWorld | None = None
        self._marks_ends = self._has_failed = False
        self.scores = False
        self.episode_id = ""

    @property
    def is_closed(self) -> bool:
        return self._lane.is_closed

    def wait_for_episode(self) -> Opening:
        message, self._opens_next = self._opens_next, None
        while message is None or message.kind != "request":
            message = self._receive(wait_s=None)
            if message.kind == "end":
                # A client may well say that an episode failed which we ended with an error.
                if message.success or (message.success is False and not self._has_failed):
                    raise ClientError("its score was not kept, because no episode is open")
                self._lane.send(openpi.pack({}))
        self._first, self.episode_id, self._held, self._has_failed = message, message.episode_id, None, False
        self._resets = ResetDetector(message.request.contents.state)
        opening = _usual_client(Opening(message.request, task=self._instruction))
        return replace(opening, fixed_rows=self._rows or opening.fixed_rows)

    def send(self, answer: Any, actions: Any) -> None:
        """A policy on another wire may have its rows under a key that the client does not know."""
        is_foreign = self._upstream is None and isinstance(answer, Mapping)
        self._lane.send(openpi.pack({**answer, "actions": actions} if is_foreign else answer))

    def hold(self) -> None:
        self._held = HeldWorld()

    def wait(self, steps: int) -> ClientProgress:
        """The wire does not say how much of an episode's last chunk ran, so all of it is counted."""
        started_s = time.monotonic()
        try:
            message = self._receive(LATE_SCORES * self._settings.idle_s)
            if message.kind == "end":
                self.episode_id = message.episode_id or self.episode_id
                # The score is ours now, even if the client leaves before it hears so.
                with suppress(ClientError):
                    self._lane.send(openpi.pack({}))
        except TimeoutError:
            return ClientProgress(steps, EpisodeOver("client_left"))
        except ClientLeft as left:
            # openpi's own clients never close their connection. They just exit.
            return ClientProgress(steps, EpisodeOver("finished" if left.politely else "client_left"))
        except ClientError as error:
            return ClientProgress(steps, error)
        is_named_anew = message.episode_id not in ("", self.episode_id)
        if message.kind != "request" or message.begins or is_named_anew:
            self._marks_ends, end_reason = True, "finished"
        elif not self._marks_ends and self._seems_new(message, steps, time.monotonic() - started_s):
            end_reason = GUESSED_END
        else:
            return ClientProgress(steps, message.request)
        self._opens_next = message if message.kind == "request" else None
        return ClientProgress(steps, EpisodeOver(end_reason), success=message.success)

    def refuse(self, reason: str) -> None:
        """The connection stays open, as openpi's LIBERO client goes on to its next episode with it."""
        own_words = b""
        if self._upstream:
            own_words, self._upstream.error_frame = self._upstream.error_frame, b""
        if self._lane.owes_answer and self._opens_next is None:
            self._has_failed = True
            self._lane.send(own_words or reason)

    def _seems_new(self, message: Message, steps: int, silent_s: float) -> bool:
        assert self._first and self._resets
        contents = message.request.contents
        if (
            silent_s > self._settings.idle_s
            or contents.instruction != self._first.request.contents.instruction
        ):
            return True
        is_reset = self._resets.is_reset(contents.state)
        if self._held:
            is_reset |= self._held.has_jumped(contents, steps)
            if self._held.steps >= MAX_HELD_ROWS:
                return True
        return is_reset and self._settings.detect_resets

    def _receive(self, wait_s: float | None) -> Message:
        """What is for the policy's server is passed on. An instruction holds until another is given."""
        while True:
            message = self._lane.receive(wait_s)
            contents = message.request.contents
            self._instruction = contents.instruction or self._instruction
            if message.kind == "end":
                self.scores = self._marks_ends = True
            elif message.kind != "request":
                self._lane.send(self._relayed(message.request.fields))
            if message.kind != "command":
                told = replace(contents, instruction=self._instruction)
                return replace(message, request=replace(message.request, contents=told))

    def _relayed(self, fields: dict[Any, Any]) -> bytes | str:
        try:
            reply = self._upstream.relay(fields) if self._upstream else openpi.pack({})
        except StudentError as error:
            return f"arm-harness: {error}"
        with suppress(MalformedFrame, StudentError):
            if isinstance(reply, bytes) and action_rows(openpi.unpack(reply), None).size > 1:
                return (
                    "arm-harness: the policy answered with actions, but the request has nothing to judge by"
                )
        return reply


def _usual_client(opening: Opening) -> Opening:
    """With what is known of the example client of openpi's that sends such requests, if one does."""
    keys, contents = opening.request.fields.keys(), opening.request.contents
    if {"observation/image", "observation/wrist_image"} <= keys and len(contents.state) == 8:
        return replace(opening, fixed_rows=5, gripper_columns=(6,), rows_are="steps")  # LIBERO
    if {"observation/exterior_image_1_left", "observation/joint_position"} <= keys:
        return replace(opening, fixed_rows=8, gripper_columns=(7,), rows_are="steps")  # DROID
    if "cam_high" in contents.pictures and len(contents.state) == 14:
        rows = 10 if len(contents.pictures) == 1 else 25  # ALOHA, in simulation or not
        return replace(opening, fixed_rows=rows, gripper_columns=(6, 13), rows_are="targets")
    return opening
