"""What the built-in teacher makes of a patch's typed hints. It cannot read their text."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arm_harness.control.chunk import Chunk
from arm_harness.control.primitives import Motion, MoveTo
from arm_harness.geometry import Floats
from arm_harness.teacher.builtin.aim import Aim
from arm_harness.teacher.builtin.judge import Objection
from arm_harness.teacher.request import ASKED_AGAIN, Hint

BLOCKED = "A patch blocks this proposal"
"""How the loop's note about a blocked proposal begins."""
CAUTION = 0.5
OVER_M = 0.02


def sharpened(aim: Aim, hints: Sequence[Hint]) -> Aim:
    """A caution halves the tolerances. A known miss uses them up, but never beyond that half."""
    miss_m = max((math.hypot(*each.values_m[:2]) for each in hints if each.kind == "offset"), default=0.0)
    share = CAUTION if any(each.kind == "caution" for each in hints) else 1 - miss_m / aim.tolerance_m
    return aim if share == 1 else replace(aim, tolerance_m=aim.tolerance_m * max(share, CAUTION))


def hinted_objection(chunk: Chunk, start_m: Floats, hints: Sequence[Hint]) -> Objection | None:
    for note, reason in ((BLOCKED, "a patch blocks it"), (ASKED_AGAIN, "it has been refused")):
        if any(each.kind == "note" and each.text.startswith(note) for each in hints):
            return Objection(0, reason)
    if any(_enters(box, start_m, chunk.positions_m) for box in _boxes(hints)):
        return Objection(0, "it enters a box that a patch says to avoid")
    return None


def detour(motions: Sequence[Motion], start_m: Floats, hints: Sequence[Hint]) -> tuple[Motion, ...]:
    """The motions, passing over each box to avoid. Empty when one of them has to end inside a box."""
    detoured: list[Motion] = []
    for motion in motions:
        if isinstance(motion, MoveTo):
            end_m = np.array([motion.x_m, motion.y_m, motion.z_m])
            if any(_enters(box, start_m, end_m[None]) for box in _boxes(hints)):
                return ()
            if any(_enters(box, start_m, np.linspace(start_m, end_m, 100)) for box in _boxes(hints)):
                high_m = max(start_m[2], end_m[2], *(box[5] + OVER_M for box in _boxes(hints)))
                if high_m > start_m[2] + OVER_M / 4:
                    detoured.append(
                        MoveTo(float(start_m[0]), float(start_m[1]), float(high_m), arm=motion.arm)
                    )
                detoured.append(replace(motion, z_m=float(high_m)))
            start_m = end_m
        detoured.append(motion)
    return tuple(detoured)


def _boxes(hints: Sequence[Hint]) -> list[Floats]:
    return [np.array(each.values_m) for each in hints if each.kind == "avoid"]


def _enters(box: Floats, start_m: Floats, points_m: Floats) -> bool:
    """Whether the points go deeper into the box than the start is."""
    points_m = np.vstack([start_m, points_m])
    depths_m = np.minimum(points_m - box[:3], box[3:] - points_m).min(axis=1)
    return bool(depths_m[1:].max() > max(depths_m[0], 0.0) + 1e-9)
