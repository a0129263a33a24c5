"""Reasons not to rely on experience, whatever the method that learned it. They last for a whole run."""

import hashlib
from collections.abc import Iterable

from arm_harness.arbiter.proposal import ProposedArrays

APPROVALS = 6
"""A check ends after this many. A student that is wrong half of the time passes once in fifty checks."""
PER_REFUSAL = 3
"""So a check goes on for as long as more than a quarter of the checked chunks are faults."""
MOST_OWED = 18
MAX_REFUSED = 512


class Probation:
    """Suspends experience until reviews have shown that it fits. It is a sequential test, and erases nothing.

    While approvals are `owed`, every chunk is reviewed. Only those that would have been released count.
    """

    def __init__(self, owed: int = 0) -> None:
        self.owed = owed

    def demand(self, approvals: int = APPROVALS) -> None:
        self.owed = max(self.owed, approvals)

    def heard(self, *, fault: bool) -> None:
        """The verdict on a chunk that experience would have released."""
        if self.owed:
            self.owed = min(self.owed + PER_REFUSAL, MOST_OWED) if fault else self.owed - 1

    @property
    def failed(self) -> bool:
        return self.owed == MOST_OWED


class RefusedChunks:
    """The latest chunks that the teacher refused and has not approved since, as digests."""

    def __init__(self) -> None:
        self._digests: dict[str, None] = {}

    def __contains__(self, proposal: ProposedArrays) -> bool:
        return any(digest in self._digests for digest in digests(proposal))

    def note(self, news: Iterable[tuple[str, bool]]) -> None:
        self._digests = dict.fromkeys(after_news(self._digests, news))


def digests(proposal: ProposedArrays) -> tuple[str, str]:
    """Of the chunk, and of the chunk in its state. An approval in another state forgives only the first."""
    rows = (proposal.chunk + 0.0).astype("<f4").tobytes()
    in_state = rows + (proposal.state + 0.0).astype("<f4").tobytes()
    return hashlib.sha256(rows).hexdigest()[:12], hashlib.sha256(in_state).hexdigest()[:12]


def after_news(refused: Iterable[str], news: Iterable[tuple[str, bool]]) -> list[str]:
    """`news` has digests, each with whether it was refused. The result has the latest last."""
    kept = dict.fromkeys(refused)
    for digest, is_refused in news:
        kept.pop(digest, None)
        if is_refused:
            kept[digest] = None
    return list(kept)[-MAX_REFUSED:]


class Doubts:
    """All of an arbiter's episodes share these, so bad news counts even where the store is not written."""

    def __init__(self) -> None:
        self.check = Probation()
        self.refused = RefusedChunks()
        self.alarms = 0
        self.teacher_error_m: float | None = None
        self.surprise = self.debt = 0.0
        """Of a frozen run. Any other keeps them in the store."""
