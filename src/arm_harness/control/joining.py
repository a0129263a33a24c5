"""Joins chunks for a student that takes time to answer.

The controller hands back a receipt early by the time that the next chunk has lately taken to come. The
student then sees an arm that still has some way to go, so its answer is cut to start where the arm will be.
A chunk that is late all the same starts from where the arm came to rest.
"""

from collections import deque
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from arm_harness.control.actions import in_metres, path_of, retimed
from arm_harness.control.chunk import LEAD_TICKS, Chunk, Setpoint, ToolPath
from arm_harness.geometry import Floats
from arm_harness.observation import ArmState
from arm_harness.student.contract import Action

MAX_LEAD_TICKS = 20
"""An observation older than this second says too little about the arm that will act on it."""
REMEMBERED_WAITS = 10


class Lead:
    """How many ticks before a chunk's end to ask for the next. In lockstep no tick passes meanwhile."""

    def __init__(self) -> None:
        self._waits: deque[int] = deque(maxlen=REMEMBERED_WAITS)

    def waited(self, ticks: int) -> None:
        self._waits.append(ticks)

    @property
    def ticks(self) -> int:
        """It allows for nine waits in ten, so that one hiccup changes nothing."""
        waits = sorted(self._waits) or [0]
        return min(LEAD_TICKS + waits[round(0.9 * (len(waits) - 1))], MAX_LEAD_TICKS)


def from_where_the_arm_will_be(action: Action, running: Chunk, early_ticks: int) -> Action:
    """The rest of an action that counts from `early_ticks` before the end of the running chunk."""
    path = path_of(action) - np.hstack(
        [_last_stretch(each, early_ticks, action.space) for each in running.paths]
    )
    widths_m = np.concatenate((action.widths_m[:1], action.widths_m))
    # The width counts too, so that neither a grip is skipped nor one that has been sent is undone.
    wider_m = widths_m.reshape(len(path), -1) - [each.widths_m[-1] for each in running.paths]
    apart_m = np.linalg.norm(in_metres(action, path), axis=1) + np.abs(wider_m).sum(axis=1)
    nearest = int(np.argmin(apart_m[: min(2 * early_ticks + 1, len(path) - 1)]))
    rest = path[nearest + 1 :]
    fading = np.linspace(1, 0, min(len(rest), early_ticks + LEAD_TICKS) + 1)[1:]
    rest[: len(fading)] -= np.outer(fading, path[nearest])
    return replace(action, offsets=rest, widths_m=widths_m[nearest + 1 :])


def lasting(action: Action, steps: int) -> Action:
    """The action, slowed down if it would take fewer steps."""
    rows = len(action.offsets)
    if rows >= steps:
        return action
    return retimed(action, np.linspace(0, rows, steps + 1)[1:])


def _last_stretch(path: ToolPath, ticks: int, space: str) -> Floats:
    """What the path's last ticks add, as a row of an action."""
    first = max(len(path.widths_m) - 1 - ticks, 0)
    if space == "joint":
        turned_rad: Floats = path.joints_rad[-1] - path.joints_rad[first]
        return turned_rad
    turn = Rotation.from_quat(path.quats[-1]) * Rotation.from_quat(path.quats[first]).inv()
    return np.concatenate((path.positions_m[-1] - path.positions_m[first], turn.as_rotvec()))


def from_rest(chunk: Chunk, expected: Setpoint, rest: Setpoint) -> Chunk:
    """A chunk that was to continue from `expected`, for an arm that has since braked to `rest`."""
    paths = zip(chunk.paths, expected.arms, rest.arms, strict=True)
    return chunk.along([_from_rest(*each) for each in paths])


def _from_rest(path: ToolPath, expected: ArmState, rest: ArmState) -> ToolPath:
    if path.joints_rad.size:
        return replace(path, joints_rad=_restarted(path.joints_rad, expected.joints_rad, rest.joints_rad))
    origin = Rotation.from_quat(expected.tool.quat)
    turns = (Rotation.from_quat(path.quats) * origin.inv()).as_rotvec()
    overrun = (Rotation.from_quat(rest.tool.quat) * origin.inv()).as_rotvec()
    return replace(
        path,
        positions_m=_restarted(path.positions_m, expected.tool.position_m, rest.tool.position_m),
        quats=expected.tool.turned(_restarted(turns, np.zeros(3), overrun)),
    )


def _restarted(rows: Floats, expected: Floats, rest: Floats) -> Floats:
    """The overrun fades with the distance travelled, so the end is kept unless that would mean backing up."""
    overrun = rest - expected
    travelled = np.cumsum(np.linalg.norm(np.diff(rows, axis=0, prepend=expected[None]), axis=1))
    span = max(travelled[-1], np.linalg.norm(overrun), 1e-12)
    restarted: Floats = rows + np.outer(1 - travelled / span, overrun)
    return restarted
