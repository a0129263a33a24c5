"""Notices, from its requests alone, that a client has reset its world. openpi's wire does not say so."""

from collections import deque

import numpy as np

from arm_harness.geometry import Floats
from arm_harness.student.requests import Contents

FAR_CHANGES = 2.0
"""A value is far from its start when even this many of its largest changes would not bring it back."""
NEARER_SHARE = 0.7
"""After a reset, the whole state is at most this share as far from its start as it was."""
JUMP_CHANGES = 10.0
SMALLEST_JUMP = 1e-3
"""A jump is this many times the latest changes, and at least this for the mean value or pixel."""


class ResetDetector:
    """A reset is a request in which most values that were far from their start are over half-way back.

    A gripper shuts and opens within a request or two, and so is never far. A value that has not changed
    in this episode, such as a goal, may be anywhere in the next.
    """

    def __init__(self, first: Floats) -> None:
        self._first = first
        self._last = first
        self._largest_change = np.zeros_like(first)

    def is_reset(self, state: Floats) -> bool:
        if state.shape != self._first.shape:
            return True
        was_away, is_away = np.abs(self._last - self._first), np.abs(state - self._first)
        far = was_away > FAR_CHANGES * self._largest_change
        most_are_back = np.count_nonzero(far & (is_away < was_away / 2)) > np.count_nonzero(far) / 2
        has_moved = self._largest_change > 0
        self._largest_change = np.maximum(self._largest_change, np.abs(state - self._last))
        self._last = state
        # One value that jitters can come back by chance. The whole state seldom does.
        return bool(
            most_are_back and np.linalg.norm(is_away[has_moved]) < NEARER_SHARE * np.linalg.norm(was_away)
        )


class HeldWorld:
    """A world in which we hold the arm still hardly changes, so a sudden change in it is a reset."""

    def __init__(self) -> None:
        self.steps = 0
        self._last: list[Floats] = []
        self._changes: deque[Floats] = deque(maxlen=3)

    def has_jumped(self, contents: Contents, steps: int) -> bool:
        self.steps += steps
        before = self._last
        self._last = [contents.state, *(rgb[::4, ::4] / 255 for rgb in contents.pictures.values())]
        if [each.shape for each in before] != [each.shape for each in self._last]:
            self._changes.clear()
            return False
        pairs = zip(before, self._last, strict=True)
        change = np.array([np.abs(old - new).sum() / max(old.size, 1) for old, new in pairs])
        usual = np.max(self._changes, axis=0) if self._changes else np.inf
        self._changes.append(change)
        return bool((change > JUMP_CHANGES * usual + SMALLEST_JUMP).any())
