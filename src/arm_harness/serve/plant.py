"""One episode of a client's world as the loop's arm. Its request is the observation; our answer moves it."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from arm_harness.control.chunk import Chunk, Receipt, Setpoint
from arm_harness.errors import EpisodeOver, Fault, StudentError, one_line
from arm_harness.geometry import Floats
from arm_harness.harness.plant import Outcome
from arm_harness.observation import ArmState, Observation
from arm_harness.serve.answers import Answers
from arm_harness.serve.client import Client, ClientError, Request
from arm_harness.serve.observations import images_of, state_of
from arm_harness.student.profile import Profile
from arm_harness.student.space import DescribedSpace

_NO_STATES = np.zeros((0, 0))


class ClientPlant:
    """Both the Arm and the World. `space` is None unless the profile says where the tool is."""

    def __init__(
        self,
        client: Client,
        first: Request,
        *,
        answers: Answers,
        profile: Profile | None,
        space: DescribedSpace | None,
        after_send: Callable[[], None],
    ) -> None:
        self._client = client
        self._answers = answers
        self._profile = profile
        self._space = space
        self._after_send = after_send
        self._now: Request | EpisodeOver | Fault = first
        self._observation: Observation | None = None
        self._setpoint = Setpoint.unknown(0)
        self._success: bool | None = None

    @property
    def request(self) -> Request:
        """The one that waits for its answer. Once there is none, this raises what ended the episode."""
        if isinstance(self._now, Request):
            return self._now
        raise self._now

    def reset(self, seed: int) -> None:
        """The client has reset its own world."""

    def outcome(self) -> Outcome:
        was_cut_off = not isinstance(self._now, EpisodeOver)
        return Outcome(False if was_cut_off and self._client.scores else self._success)

    def begin(self) -> Setpoint:
        arm = self.observe().arm
        self._setpoint = Setpoint(0, arm.tool, arm.width_m, arm.joints_rad, moving=False)
        return self._setpoint

    def observe(self) -> Observation:
        if self._observation is None:
            state = state_of(self.request, self._profile)
            self._observation = Observation(
                id=0,
                tick=self._setpoint.tick,
                stamp_ns=time.time_ns(),
                arm=self._space.arm(state) if self._space else ArmState.unknown(),
                images=images_of(self.request, self._profile),
                state=state,
            )
        return self._observation

    def execute(self, chunk: Chunk) -> Receipt:
        """Returns when the client has run the rows and asks again, or has ended the episode."""
        refusal = self._answers.refusal(chunk)
        if refusal:
            return replace(self._receipt(chunk.id, steps=0), refusal=refusal)
        steps = 0
        while steps < chunk.steps and isinstance(self._now, Request):
            steps += self._run(self._now, chunk.rows[steps : steps + self._answers.rows_each])
        receipt = self._receipt(chunk.id, steps)
        if chunk.opaque or not receipt.reached.known:
            return receipt
        return replace(receipt, tracking_error_m=math.dist(chunk.end.position_m, receipt.reached.position_m))

    def brake(self) -> Receipt:
        """Nothing of ours is running while the client waits for an answer."""
        return self._receipt(chunk_id=0, steps=0)

    def stop(self) -> None:
        """The client stops its own arm. We only send it nothing more."""

    def _run(self, request: Request, rows: Floats) -> int:
        try:
            self._client.send(self._answers.with_rows(rows))
        except TypeError as error:
            raise StudentError(f"the student's answer cannot go to the client: {one_line(error)}") from None
        self._after_send()
        progress = self._client.wait(len(rows))
        self._now, self._success, self._observation = progress.then, progress.success, None
        if isinstance(self._now, Request) and self._now.contents.state.shape != request.contents.state.shape:
            self._now = ClientError("the client's state changed its size in the middle of an episode")
        # The next command continues the gripper's last one, which is narrower than what a held object allows.
        width_m = self._space.commanded_width_m(rows) if self._space else self._setpoint.width_m
        self._setpoint = replace(self._setpoint, tick=self._setpoint.tick + progress.steps, width_m=width_m)
        return progress.steps

    def _receipt(self, chunk_id: int, steps: int) -> Receipt:
        if not isinstance(self._now, Request):
            return Receipt.of_rows(chunk_id, steps, self._setpoint.tick, _NO_STATES)
        seen = self.observe()
        self._setpoint = replace(self._setpoint, tool=seen.arm.tool, joints_rad=seen.arm.joints_rad)
        return replace(
            Receipt.of_rows(chunk_id, steps, seen.tick, seen.state[None] if steps else _NO_STATES),
            commanded=self._setpoint,
            reached=seen.arm.tool,
            reached_width_m=seen.arm.width_m,
        )
