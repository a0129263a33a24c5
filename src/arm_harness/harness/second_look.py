"""Measures how far off a teacher's positions are, by asking it the same question again.

The scene has not changed, so whatever differs between the answers is the teacher's own error.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from arm_harness.control.primitives import MoveBy, MoveTo
from arm_harness.observation import ArmState
from arm_harness.teacher.exam import named_spot_m
from arm_harness.teacher.replies import Verdict

SAME_M = 0.0001
"""Two answers this close are one answer, and the teacher is asked no further."""
MORE_LOOKS = 4
CAUTION = 1.5
"""Five answers understate a normal error by more than this factor one time in ten. Too small a figure does
harm, while too large a one only leaves more to the student."""
ASSUMED_ERROR_M = 0.004
"""Of a teacher that has shown itself to be inexact, but not by how much."""


def measure_error_m(
    first: Verdict, arms: Sequence[ArmState], ask_again: Callable[[int], Verdict]
) -> float | None:
    """A bound on the deviation along x and y. None, with no question asked, if `first` names no position."""
    first_m = named_spot_m(first, arms)
    if first_m is None:
        return None
    spots_m = [first_m]
    for look in range(2, MORE_LOOKS + 2):
        again = ask_again(look)
        spot_m = named_spot_m(again, arms)
        # Where another arm is to go says nothing of the first answer's error.
        if spot_m is None or _arms(again) != _arms(first):
            continue
        if look == 2 and math.dist(spot_m, first_m) < SAME_M:
            return 0.0
        spots_m.append(spot_m)
    spread_m = CAUTION * math.sqrt(np.var(spots_m, axis=0, ddof=1).mean()) if len(spots_m) > 1 else 0.0
    # Some answers named no position at all, and those that did say too little of the spread.
    return spread_m if len(spots_m) > MORE_LOOKS else max(spread_m, ASSUMED_ERROR_M)


def _arms(verdict: Verdict) -> list[str]:
    return [motion.arm for motion in verdict.correction if isinstance(motion, MoveTo | MoveBy)][:1]
