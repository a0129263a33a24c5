"""`--disturb`: one seeded mishap, in which an object is nudged or slips from the grip."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from arm_harness.brief import Brief
from arm_harness.geometry import Floats
from arm_harness.util.rng import keyed_rng
from arm_harness.worlds.sim.truth import Truth

NUDGE_M_S = 0.1
NUDGE_REACH_M = 0.13
"""The nudge comes when the tool is this near, so that the student has already taken aim."""
DURATION_TICKS = 6


@dataclass(frozen=True, eq=False)
class Nudge:
    """Holds an object's velocity, which `qvel` is a view of, for one step of the physics."""

    qvel: Floats
    velocity: Floats

    def apply(self) -> None:
        self.qvel[:] = self.velocity


class Mishap:
    def __init__(self, brief: Brief, seed: int, share: float) -> None:
        rng = keyed_rng(seed, "mishap")
        self._ticks_left = DURATION_TICKS if rng.random() < share and brief.moving_goals else 0
        self.description = ""
        self.slipping = False
        if self._ticks_left:
            self._thing = brief.thing(brief.moving_goals[rng.integers(len(brief.moving_goals))].thing)
            self._slips = rng.random() < 0.5
            resting_m = (brief.table_z_m or 0.0) + self._thing.size_m[2] / 2
            self._slip_height_m = resting_m + rng.uniform(0.015, 0.04)
            angle = rng.uniform(0, math.tau)
            self._velocity = NUDGE_M_S * np.array([math.cos(angle), math.sin(angle), 0, 0, 0, 0])

    def tick(self, data: Any, truth: Truth, tool_frames: Sequence[str]) -> Nudge | None:
        """Call once a tick."""
        self.slipping = False
        if not self._ticks_left:
            return None
        name = self._thing.name
        position_m = data.body(name).xpos
        if not self.description:
            nearest_m = min(math.dist(position_m, data.body(frame).xpos) for frame in tool_frames)
            if self._slips and position_m[2] > self._slip_height_m and truth.fingers_on(name):
                self.description = f"{name} slipped"
            elif not self._slips and nearest_m < NUDGE_REACH_M:
                self.description = f"{name} was nudged"
            else:
                return None
        self._ticks_left -= 1
        self.slipping = self._slips
        joint = data.joint(data.model.body(name).jntadr[0])
        return None if self._slips else Nudge(joint.qvel, self._velocity)
