"""Lets the listeners work while another node computes, instead of before it is asked."""

import time
from collections import deque
from collections.abc import Callable, Sequence

from arm_harness.harness.events import Command, Event, Listener, Result, Started
from arm_harness.teacher.request import Request

PATIENCE_S = 0.1
"""Behind a slow student, a viewer is this much late, and at most one wake of the node more."""


class Backlog:
    """Events keep their order. On the wall clock a Command is on disk before it can move the arm.

    In lockstep most waits are too short to hide any work, so events are kept for the long ones: while the
    simulator runs a Command, and while the teacher has a Request.
    """

    def __init__(self, lockstep: bool, steady_s: Callable[[], float] = time.monotonic) -> None:
        self._lockstep, self._steady_s = lockstep, steady_s
        self._events: deque[Event] = deque()
        self._listeners: Sequence[Listener] = ()
        self._due_s = 0.0

    def relay(self, listeners: Sequence[Listener]) -> Sequence[Listener]:
        """Begins an episode."""
        self._events.clear()
        self._listeners = listeners
        return [self._hear]

    def _hear(self, event: Event) -> None:
        if not self._lockstep or isinstance(event, Started | Command | Request | Result):
            self._due_s = 0.0
        elif not self._events:
            self._due_s = self._steady_s() + PATIENCE_S
        self._events.append(event)
        if isinstance(event, Started | Result) or (isinstance(event, Command) and not self._lockstep):
            self.work_off()

    def work_off(self) -> None:
        """Call this throughout a wait."""
        while self._events and self._steady_s() >= self._due_s:
            event = self._events.popleft()
            for listener in self._listeners:
                listener(event)
