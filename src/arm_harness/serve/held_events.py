"""Keeps recording out of the client's way: a chunk's events are written after its answer has gone."""

from collections.abc import Sequence

from arm_harness.control.chunk import Receipt
from arm_harness.harness.events import Command, Decision, Event, Listener, Proposal
from arm_harness.observation import Observation

_ROUTINE = (Receipt, Observation, Proposal, Decision, Command)
"""Any other event, such as a question for the teacher, goes out at once, after those that were held."""


class HeldEvents:
    def __init__(self) -> None:
        self._listeners: Sequence[Listener] = ()
        self._held: list[Event] = []

    def relay(self, listeners: Sequence[Listener]) -> list[Listener]:
        self._listeners = listeners
        return [self._hold]

    def release(self) -> None:
        events, self._held = self._held, []
        for event in events:
            for listener in self._listeners:
                listener(event)

    def _hold(self, event: Event) -> None:
        self._held.append(event)
        if not isinstance(event, _ROUTINE):
            self.release()
