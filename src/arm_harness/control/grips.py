"""The gripper's goals: which widths deserve one, and when each is sent."""

import threading
from collections import deque
from collections.abc import Callable

import numpy as np

from arm_harness.geometry import Floats

DEADBAND_M = 0.002
"""A smaller change of width sends no goal: real grippers restart their motion at each one."""
CHATTER_STEPS = 3
"""A width that reverses twice within this many steps on either side is chatter. Larger delays a grip."""


class GripSchedule:
    """Widths that wait for their tick. Any thread may send those that are due."""

    def __init__(self, send: Callable[[float], None]) -> None:
        self._send = send
        self._waiting: deque[tuple[int, float]] = deque()
        self._sending = threading.RLock()
        self._sent_m = 0.0
        self.width_m = 0.0
        """The last width asked for, sent or not."""

    def begin(self, width_m: float) -> None:
        self._sent_m = width_m
        self.drop_waiting()

    def add(self, widths_m: Floats, first_tick: int) -> None:
        for tick, width_m in enumerate(widths_m.tolist(), start=first_tick):
            if abs(width_m - self.width_m) > DEADBAND_M:
                self._waiting.append((tick, width_m))
                self.width_m = width_m

    def ticks_before(self, tick: int) -> list[int]:
        return [due for due, _ in self._waiting.copy() if due < tick]

    def send_due(self, tick: int) -> None:
        with self._sending:
            while self._waiting and self._waiting[0][0] <= tick:
                _, self._sent_m = self._waiting.popleft()
                self._send(self._sent_m)

    def drop_waiting(self) -> None:
        with self._sending:
            self._waiting.clear()
            self.width_m = self._sent_m


def without_chatter(widths_m: Floats, earlier_m: Floats, commanded_m: float) -> Floats:
    """The widths, held still wherever the student flickers between opening and closing.

    `earlier_m` is what the student asked for just before, and `commanded_m` is the width in force.
    """
    asked_m = np.concatenate((earlier_m, widths_m))
    changes_m = np.diff(asked_m)
    changed = np.flatnonzero(np.abs(changes_m) > DEADBAND_M)
    reversals = changed[1:][np.diff(np.sign(changes_m[changed])) != 0] + 1
    if len(reversals) < 2:
        return widths_m
    steady_m = widths_m.copy()
    for step in range(len(widths_m)):
        here = len(earlier_m) + step
        if np.count_nonzero(np.abs(reversals - here) <= CHATTER_STEPS) >= 2:
            # Only as far as all nearby rows agree, so that a jittery ramp still closes.
            nearby_m = asked_m[max(here - CHATTER_STEPS, 0) : here + CHATTER_STEPS + 1]
            steady_m[step] = np.clip(commanded_m, nearby_m.min(), nearby_m.max())
        commanded_m = steady_m[step]
    return steady_m
