"""What the arbiter says about one proposal."""

from dataclasses import dataclass, field

from arm_harness.arbiter.stages import Match
from arm_harness.geometry import Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class Advice:
    """A review is due exactly when there are `reasons`, of which the most pressing comes first.

    `risk` is the fitted chance that the teacher would refuse the chunk, or None while the stages' trust
    decides. `stage` is empty in an unfamiliar situation. `trust` is a lower bound on the share of that
    stage's chunks that go well, and `gap` the number of chunks that one review then covers.
    """

    id: int
    reasons: tuple[str, ...]
    explanation: str
    risk: float | None
    stage: str
    trust: float
    gap: int
    contact: bool
    would_skip: bool
    """Whether nothing spoke for a review. Under `always`, whether `learned` would have released it."""
    match: Match = field(repr=False)
    situation: Floats = field(repr=False)
