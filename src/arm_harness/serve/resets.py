"""Notices, from the state alone, that a client has reset its world. openpi's wire does not say so."""

import numpy as np

from arm_harness.geometry import Floats

FAR_CHANGES = 2.0
"""A value is far from its start when even this many of its largest changes would not bring it back."""
NEARER_SHARE = 0.7
"""After a reset, the whole state is at most this share as far from its start as it was."""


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
