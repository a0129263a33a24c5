"""Lets the listeners work while another node computes, instead of before it is asked."""

from collections import deque
from collections.abc import Sequence

from arm_harness.harness.events import Command, Event, Listener, Result, Started


class Backlog:
    """Events keep their order. A Command is still on disk before it can move the arm."""

    def __init__(self) -> None:
        self._events: deque[Event] = deque()
        self._listeners: Sequence[Listener] = ()

    def relay(self, listeners: Sequence[Listener]) -> Sequence[Listener]:
        """Begins an episode."""
        self._events.clear()
        self._listeners = listeners
        return [self._hear]

    def _hear(self, event: Event) -> None:
        self._events.append(event)
        if isinstance(event, Started | Command | Result):
            self.work_off()

    def work_off(self) -> None:
        """Call this when a wait begins."""
        while self._events:
            event = self._events.popleft()
            for listener in self._listeners:
                listener(event)
