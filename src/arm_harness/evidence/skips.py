"""Sets what the gates would have skipped against what the teacher then said."""

from dataclasses import dataclass

from arm_harness.harness.events import Decision, Event
from arm_harness.teacher.contract import Answer
from arm_harness.teacher.replies import Graph, Reply, Verdict
from arm_harness.teacher.request import Request


@dataclass
class Skips:
    """Of those `reviewed`, the teacher refused `faults`, and the gates would have skipped `would_skip`.

    `would_miss` counts those that are both. `released` proposals ran with no review.
    """

    proposals: int = 0
    released: int = 0
    reused: int = 0
    reviewed: int = 0
    faults: int = 0
    would_skip: int = 0
    would_miss: int = 0


class SkipCounter:
    """A listener."""

    def __init__(self) -> None:
        self.skips = Skips()
        self._latest: Decision | None = None
        self._asked: dict[int, Decision] = {}

    def __call__(self, event: Event) -> None:
        skips = self.skips
        if isinstance(event, Decision):
            self._latest = event if event.route in ("review", "background") else None
            skips.proposals += 1
            if event.route == "release":
                skips.released += 1
            elif event.route == "reuse":
                skips.reused += 1
        elif isinstance(event, Request) and self._latest and event.proposal and not event.checkpoints:
            # Not by the chunk's id: after a brake, the review is of the proposal made again from rest.
            self._asked[event.id] = self._latest
        elif isinstance(event, Answer):
            decision, verdict = self._asked.pop(event.request_id, None), verdict_of(event.reply)
            if decision and verdict:
                self._count_review(would_skip=decision.would_skip, fault=verdict.refuses)
                if decision is self._latest:
                    self._latest = None  # Any further question about it is a second look.

    def _count_review(self, *, would_skip: bool, fault: bool) -> None:
        self.skips.reviewed += 1
        if fault:
            self.skips.faults += 1
        if would_skip:
            self.skips.would_skip += 1
        if would_skip and fault:
            self.skips.would_miss += 1


def verdict_of(reply: Reply | None) -> Verdict | None:
    if isinstance(reply, Graph):
        return reply.verdict
    return reply if isinstance(reply, Verdict) else None
