"""Short ways to write the values of a rig with one arm."""

from dataclasses import replace

import numpy as np

from arm_harness.control.chunk import Chunk, Setpoint, ToolPath
from arm_harness.observation import ArmState


def setpoint(tool, width_m=0.08, joints_rad=None, tick=0, moving=False):
    return Setpoint(
        tick, (ArmState(tool, width_m, np.zeros(7) if joints_rad is None else joints_rad),), moving
    )


def straight_chunk(positions_m, quat, width_m, **fields):
    steps = len(positions_m)
    path = ToolPath(np.array(positions_m), np.tile(quat, (steps, 1)), np.full(steps, width_m))
    return replace(Chunk.of_paths([path]), **fields)


def with_path(chunk, **changes):
    return chunk.along([replace(chunk.path, **changes)])
