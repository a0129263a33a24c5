"""From a student's action to the chunk that is proposed. What it changes, the teacher sees."""

from dataclasses import replace

import numpy as np

from arm_harness.control.actions import side_by_side
from arm_harness.control.chunk import LEAD_TICKS, Chunk, Setpoint, Shaped
from arm_harness.control.generator import MotionGenerator
from arm_harness.control.grips import CHATTER_STEPS, without_chatter
from arm_harness.control.joining import from_where_the_arm_will_be, lasting
from arm_harness.control.mending import Mender
from arm_harness.geometry import Floats
from arm_harness.observation import Observation
from arm_harness.robot.profile import Robot
from arm_harness.settings.student import MendSettings
from arm_harness.student.contract import Action


class Shaper:
    """An action that was asked for on time, does not chatter and keeps the limits goes through unchanged."""

    def __init__(self, robot: Robot, settings: MendSettings) -> None:
        self._generator = MotionGenerator(robot)
        self._mender = Mender(robot, settings)
        self._least_steps = 1
        self.begin()

    def begin(self) -> None:
        """Start an episode. The student's latency is remembered."""
        self._running: Chunk | None = None
        self._asked_m: Floats = np.zeros(0)
        self._ran_m: Floats = np.zeros(0)
        self._proposed: Chunk | None = None

    def shape(self, action: Action, start: Setpoint, observation: Observation, chunk_id: int) -> Shaped:
        action, commanded_m = side_by_side(action, start), np.array([arm.width_m for arm in start.arms])
        earlier_m = self._ran_m if len(self._ran_m) else commanded_m[None]
        self._asked_m = np.concatenate((earlier_m, action.widths_m))
        of_arms = map(without_chatter, action.widths_m.T, earlier_m.T, commanded_m)
        steady = replace(action, widths_m=np.column_stack(list(of_arms)))
        joined = self._joined(steady, start, observation.tick)
        asked = self._generator.from_action(joined, start)
        chunk = self._mender.mend(joined, asked, start)
        self._proposed = chunk.issued(chunk_id, "student", observation.id, start.tick)
        return Shaped(self._proposed, mended=chunk is not asked)

    def ran(self, chunk: Chunk) -> None:
        self._running = chunk
        as_proposed = self._proposed is not None and np.array_equal(
            _widths_m(chunk), _widths_m(self._proposed)
        )
        self._ran_m = self._asked_m[-2 * CHATTER_STEPS :] if as_proposed else np.zeros(0)

    def _joined(self, action: Action, start: Setpoint, observed_tick: int) -> Action:
        running = self._running
        if running is None or not start.moving:
            return lasting(action, self._least_steps)
        lead_ticks = start.tick - observed_tick
        if lead_ticks <= LEAD_TICKS:
            self._least_steps = 1
            return action
        # A chunk that ended before the next could come would stop the arm. If the last did, it was too short.
        stopped_ticks = start.tick - running.start_tick - running.steps
        self._least_steps = lead_ticks + stopped_ticks + 1
        if action.space == "tool" or all(path.joints_rad.size for path in running.paths):
            action = from_where_the_arm_will_be(action, running, early_ticks=lead_ticks - LEAD_TICKS)
        return lasting(action, self._least_steps)


def _widths_m(chunk: Chunk) -> list[Floats]:
    return [path.widths_m for path in chunk.paths]
