"""From a student's action to the chunk that is proposed. What it changes, the teacher sees."""

from dataclasses import replace

import numpy as np

from arm_harness.control.generator import Generator
from arm_harness.control.grips import CHATTER_STEPS, without_chatter
from arm_harness.control.joining import from_where_the_arm_will_be, lasting
from arm_harness.control.mending import Mender
from arm_harness.core.chunk import LEAD_TICKS, Chunk, Setpoint
from arm_harness.core.geometry import Floats
from arm_harness.core.observation import Observation
from arm_harness.core.plant import Shaped
from arm_harness.core.policy import Action
from arm_harness.robot.profile import Robot
from arm_harness.settings.mending import MendSettings


class Shaper:
    """An action that was asked for on time, does not chatter and keeps the limits goes through unchanged."""

    def __init__(self, robot: Robot, settings: MendSettings) -> None:
        self._generator = Generator(robot)
        self._mender = Mender(robot, settings)
        self._lead_ticks = LEAD_TICKS
        self.begin()

    def begin(self) -> None:
        """Start an episode. The student's latency is remembered."""
        self._running: Chunk | None = None
        self._asked_m: Floats = np.zeros(0)
        self._ran_m: Floats = np.zeros(0)
        self._proposed: Chunk | None = None

    def shape(self, action: Action, start: Setpoint, observation: Observation, chunk_id: int) -> Shaped:
        earlier_m = self._ran_m if len(self._ran_m) else np.array([start.width_m])
        self._asked_m = np.concatenate((earlier_m, action.widths_m))
        steady = replace(action, widths_m=without_chatter(action.widths_m, earlier_m, start.width_m))
        joined = self._joined(steady, start, observation.tick)
        mended = self._mender.mend(joined, start)
        self._proposed = self._generator.from_action(mended, start, chunk_id, observation.id)
        return Shaped(self._proposed, mended=mended is not joined)

    def ran(self, chunk: Chunk) -> None:
        self._running = chunk
        as_proposed = self._proposed is not None and np.array_equal(chunk.widths_m, self._proposed.widths_m)
        self._ran_m = self._asked_m[-2 * CHATTER_STEPS :] if as_proposed else np.zeros(0)

    def _joined(self, action: Action, start: Setpoint, observed_tick: int) -> Action:
        running = self._running
        if start.moving and running is not None:
            self._lead_ticks = start.tick - observed_tick
            comparable = action.space == "tool" or running.joints_rad.size > 0
            if self._lead_ticks > LEAD_TICKS and comparable:
                action = from_where_the_arm_will_be(action, running, self._lead_ticks - LEAD_TICKS)
        if self._lead_ticks <= LEAD_TICKS:
            return action
        # A chunk that ended before the next could come would bring the arm to a stop.
        return lasting(action, self._lead_ticks + 1)
