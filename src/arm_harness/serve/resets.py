"""Notices, from the state alone, that a client has reset its world. openpi's wire does not say so."""

import numpy as np

from arm_harness.core.geometry import Floats

FAR_STRIDES = 2.0
"""A value is far from its start when even this many of its largest changes would not bring it back."""


class ResetDetector:
    """A reset is a request in which most values that were far from their start are over half-way back.

    Each value is compared only with itself, so units do not matter. A gripper shuts and opens within a
    request or two, and so is never far.
    """

    def __init__(self, first: Floats) -> None:
        self._first = first
        self._last = first
        self._largest_change = np.zeros_like(first)

    def is_reset(self, state: Floats) -> bool:
        if state.shape != self._first.shape:
            return True
        travelled = np.abs(self._last - self._first)
        far = travelled > FAR_STRIDES * self._largest_change
        back = np.abs(state - self._first) < travelled / 2
        self._largest_change = np.maximum(self._largest_change, np.abs(state - self._last))
        self._last = state
        return bool(np.count_nonzero(far & back) > np.count_nonzero(far) / 2)
