"""Arithmetic on a student's action, whose rows are offsets from the start of its chunk."""

from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from arm_harness.control.chunk import Setpoint
from arm_harness.geometry import Floats
from arm_harness.student.contract import Action

LEVER_M = 0.3
"""Where angles and lengths must be compared, a radian counts as this far."""


def side_by_side(action: Action, start: Setpoint) -> Action:
    """The action with every arm's offsets in turn, and a column of widths for each arm."""
    if not action.rows.size:
        return replace(action, widths_m=action.widths_m.reshape(len(action.offsets), -1))
    grippers = [own.stop + number for number, own in enumerate(columns_of(action, start))]
    offsets, widths_m = np.delete(action.rows, grippers, axis=1), action.rows[:, grippers]
    return replace(action, offsets=offsets, widths_m=widths_m, rows=np.zeros((0, 0)))


def columns_of(action: Action, start: Setpoint) -> list[slice]:
    """Where each arm's offsets are, once they are side by side."""
    counts = (6 if action.space == "tool" else len(arm.joints_rad) for arm in start.arms)
    return [slice(first, last) for first, last in pairwise(accumulate(counts, initial=0))]


def path_of(action: Action) -> Floats:
    """The offsets with the start before them, so that row i is reached after i steps."""
    return np.vstack((np.zeros_like(action.offsets[0]), action.offsets))


def in_metres(action: Action, rows: Floats) -> Floats:
    """`rows` in the action's space, with each angle scaled to a length."""
    scales = np.full(rows.shape[1], LEVER_M)
    if action.space == "tool":
        scales.reshape(-1, 6)[:, :3] = 1.0
    scaled: Floats = rows * scales
    return scaled


def retimed(action: Action, places: Floats) -> Action:
    """The action with a step at each of `places`, which count its old steps. The curve never overshoots."""
    from scipy.interpolate import PchipInterpolator  # slow to import, and most runs never retime

    path = path_of(action)
    offsets = PchipInterpolator(np.arange(len(path)), path)(places)
    # The gripper changes only once its waypoint is the next, and half way between two widths is neither.
    rows = np.floor(places + 1e-9).astype(int) - 1
    return replace(action, offsets=offsets, widths_m=action.widths_m[np.maximum(rows, 0)])
