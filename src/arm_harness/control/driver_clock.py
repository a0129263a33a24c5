"""The driver's time, read from the stamps on its joint states.

A goal's stamp is read by the driver's clock, and its feedback is stamped by it. Working in that clock alone
keeps an offset between the two hosts out of every join.
"""

from collections import deque
from collections.abc import Callable

WINDOW_NS = 2 * 10**9
JUMP_NS = 5 * 10**6
"""A stamp this much later than all in the window predicted means that one of the clocks was set."""
SETTLE_NS = 5 * 10**8


class DriverClock:
    """A stamp less its time of arrival is the offset less a delay, so the largest of those is the best.

    The estimate is therefore behind the driver by the quickest message's delay, and never ahead.
    """

    def __init__(self, host_ns: Callable[[], int]) -> None:
        self._host_ns = host_ns
        self._candidates: deque[tuple[int, int]] = deque()
        """Times of arrival and offsets, the largest offset first. Each outlasts those before it."""
        self._last_stamp_ns = 0
        self._jumped_ns = -SETTLE_NS

    def hear(self, stamp_ns: int) -> None:
        now_ns = self._host_ns()
        offset_ns = stamp_ns - now_ns
        went_back = stamp_ns < self._last_stamp_ns
        went_ahead = bool(self._candidates) and offset_ns > self.offset_ns + JUMP_NS
        if went_back or went_ahead:
            self._candidates.clear()
            self._jumped_ns = now_ns
        self._last_stamp_ns = stamp_ns
        while self._candidates and self._candidates[-1][1] <= offset_ns:
            self._candidates.pop()
        self._candidates.append((now_ns, offset_ns))
        while self._candidates[0][0] < now_ns - WINDOW_NS:
            self._candidates.popleft()

    @property
    def offset_ns(self) -> int:
        """How far the driver's clock is ahead of this host's."""
        return self._candidates[0][1] if self._candidates else 0

    def now_ns(self) -> int:
        return self._host_ns() + self.offset_ns

    def is_steady(self) -> bool:
        """False soon after a jump, when earlier stamps no longer name the same moments."""
        return self._host_ns() - self._jumped_ns >= SETTLE_NS


def clock_problem(source: str, offset_s: float, max_skew_s: float) -> str:
    """Why `resume` and the doctor refuse this offset, or an empty string.

    Motion bears any offset, but images, joints and transforms are matched by their stamps.
    """
    if abs(offset_s) <= max_skew_s:
        return ""
    side = "ahead of" if offset_s > 0 else "behind"
    if abs(offset_s) > 86_400:
        return f"{source} is stamped days {side} this host: both or neither must have use_sim_time"
    return f"{source} is stamped {abs(offset_s):.3g} s {side} this host: synchronise the clocks"
