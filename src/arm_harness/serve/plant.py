"""One episode of a client's world as the loop's arm. Its request is the observation; our answer moves it."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from arm_harness.control.chunk import Chunk, Receipt, Setpoint
from arm_harness.errors import EpisodeOver, Fault, StudentError, one_line
from arm_harness.geometry import Floats
from arm_harness.harness.plant import Outcome
from arm_harness.observation import Observation
from arm_harness.serve.answers import Answers
from arm_harness.serve.client import GUESSED_END, Client, ClientError, ClientRequest, Opening
from arm_harness.serve.observations import state_of, teachers_images
from arm_harness.serve.stillness import HoldingRows
from arm_harness.student.adapter import ForeignPolicy
from arm_harness.student.profile import Profile
from arm_harness.student.requests import MAX_INSTRUCTION_CHARS
from arm_harness.student.space import ForeignSpace

REVIEWS_PER_ANSWER = 3
"""A client that gives up on a slow answer is told to hold still after this many, and asks again."""


class ClientPlant:
    """Both the Arm and the World. `check` raises ClientError for a request that cannot be reviewed."""

    def __init__(
        self,
        client: Client,
        opening: Opening,
        *,
        student: ForeignPolicy,
        profile: Profile | None,
        space: ForeignSpace,
        check: Callable[[ClientRequest], None],
        after_send: Callable[[], None],
    ) -> None:
        self._client = client
        self._student = student
        self._answers = Answers(student, profile, opening.fixed_rows)
        self._stillness = HoldingRows(opening, profile)
        self._check = check
        self._looks = self._held_rows = 0
        self._profile = profile
        self._space = space
        self._after_send = after_send
        self._now: ClientRequest | EpisodeOver | Fault = opening.request
        self._observation: Observation | None = None
        self._tick = 0
        self._last_rows: Floats = np.zeros((0, 0))
        self._success: bool | None = None

    @property
    def request(self) -> ClientRequest:
        """The one that waits for its answer. Once there is none, this raises what ended the episode."""
        if isinstance(self._now, ClientRequest):
            return self._now
        raise self._now

    def reset(self, seed: int) -> None:
        """The client has reset its own world."""

    def outcome(self) -> Outcome:
        """If it is we who ended the episode, the client is held still until it ends the episode too."""
        was_ours = isinstance(self._now, ClientRequest)
        if was_ours and not self._client.is_closed:
            with suppress(StudentError, ClientError):
                self._hold_to_the_end()
        notes = [f"{self._held_rows} rows only held the arm still"] if self._held_rows else []
        if was_ours and isinstance(self._now, EpisodeOver) and self._now.end_reason == GUESSED_END:
            notes.append("where the client's episode ended is a guess")
        # A client that scores counts an episode as failed in which it gets an error, or gives up on us.
        hears = self._client.gives_up or not self._client.is_closed
        has_failed = isinstance(self._now, ClientRequest) and self._client.scores and hears
        return Outcome(
            False if has_failed else self._success,
            detail="; ".join(notes),
            episode_id=self._client.episode_id,
        )

    def begin(self) -> Setpoint:
        return Setpoint(0, self._seen().arms)

    def observe(self) -> Observation:
        if self._looks >= REVIEWS_PER_ANSWER and self._client.gives_up:
            self._hold(self._still_row(), rows=1)
        self._looks += 1
        return self._seen()

    def _seen(self) -> Observation:
        if self._observation is None:
            state = state_of(self.request, self._profile)
            self._observation = Observation(
                id=0,
                tick=self._tick,
                stamp_ns=time.time_ns(),
                arms=self._space.arms(state),
                images=self._space.placed(teachers_images(self.request, self._profile)),
                state=state,
                instruction=one_line(self.request.contents.instruction, MAX_INSTRUCTION_CHARS),
            )
        return self._observation

    def execute(self, chunk: Chunk) -> Receipt:
        """Returns when the client has run the rows and asks again, or has ended the episode."""
        refusal = self._answers.refusal(chunk)
        if refusal:
            return replace(self._receipt(chunk.id, steps=0), refusal=refusal)
        steps = 0
        for part in self._answers.parts(chunk):
            if isinstance(self._now, ClientRequest):
                rows = self._space.rows_to_send(part, self._seen().arms)
                state, ran = self._seen().state, self._run(rows)
                self._stillness.ran(state, rows[: max(ran, 1)])
                steps += ran
        receipt = self._receipt(chunk.id, steps)
        ends = zip(chunk.prefix(steps).paths, receipt.measured, strict=False)
        lags_m = [math.dist(path.end.position_m, arm.tool.position_m) for path, arm in ends]
        return replace(receipt, tracking_error_m=max(lags_m, default=0.0))

    def brake(self) -> Receipt:
        """Nothing of ours is running while the client waits for an answer."""
        return self._receipt(chunk_id=0, steps=0)

    def stop(self) -> None:
        """The client stops its own arm. We only send it nothing more."""

    def _hold_to_the_end(self) -> None:
        """A policy that has failed would have failed the client without us too, so that stays an error."""
        if self._student.has_failed:
            return
        if not self._student.proposed.size:
            self._student.infer(replace(self._seen(), instruction=""))  # For the shape of an answer.
        row = self._still_row()
        self._client.hold()
        while row is not None and isinstance(self._now, ClientRequest):
            self._hold(row, rows=len(self._student.proposed))

    def _still_row(self) -> Floats | None:
        return self._stillness.row(self.request, self._student.proposed)

    def _hold(self, row: Floats | None, rows: int) -> None:
        if row is not None:
            self._held_rows += self._run(np.tile(row, (rows, 1)))

    def _run(self, rows: Floats) -> int:
        request = self.request
        try:
            self._client.send(*self._answers.with_rows(rows))
        except TypeError as error:
            raise StudentError(f"the student's answer cannot go to the client: {one_line(error)}") from None
        self._after_send()
        rows = rows[: self._answers.rows_each]
        progress = self._client.wait(len(rows))
        self._now, self._success, self._observation, self._looks = progress.then, progress.success, None, 0
        try:
            if isinstance(self._now, ClientRequest):
                self._check(self._now)
                if self._now.contents.state.shape != request.contents.state.shape:
                    raise ClientError("the client's state changed its size in the middle of an episode")
        except ClientError as error:
            self._now, self._success = error, False if self._client.scores else None
        self._tick, self._last_rows = self._tick + progress.steps, rows
        return progress.steps

    def _receipt(self, chunk_id: int, steps: int) -> Receipt:
        if not isinstance(self._now, ClientRequest):
            return Receipt(chunk_id, steps, Setpoint(self._tick))
        seen = self._seen()
        arms = self._space.commanded(seen.arms, self._last_rows)
        receipt = Receipt(chunk_id, steps, Setpoint(self._tick, arms), seen.arms)
        return replace(receipt, joints_rad=seen.state[None]) if steps else receipt
