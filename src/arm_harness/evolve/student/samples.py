"""What the built-in student is trained on, and the pace at which it moves."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arm_harness.control.chunk import TICK_S
from arm_harness.geometry import Floats

CRUISE_M = 0.08 * TICK_S
TURN_RAD = 0.45 * TICK_S
"""The furthest that a sample moves, and turns, in one step."""


@dataclass(frozen=True, eq=False)
class Sample:
    """What was seen, which goal was being worked on, and the chunk to propose then.

    `features` has a row for each goal, or leg of one, and `goal` is the number of such a row.
    `moves` has a row for each step: x, y, z in metres and the heading in
    radians, counted from the chunk's start. `shut` has the gripper's command at each step.
    """

    features: NDArray[np.float32]
    goal: int
    moves: Floats
    shut: NDArray[np.bool_]
    done: bool
