"""What a review mode is. The rules that hold in every mode are in `Episode`, and no mode repeats them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from arm_harness.arbiter.advice import Advice
from arm_harness.arbiter.change import ChangeWatch
from arm_harness.arbiter.knowledge import Knowledge
from arm_harness.arbiter.occasion import Occasion
from arm_harness.arbiter.outcomes import PRIOR_COST
from arm_harness.geometry import Floats
from arm_harness.settings.review import ArbiterSettings
from arm_harness.util.rng import keyed_rng

DRAWS = 4096
"""Random numbers are drawn for this many chunks at once, which is far cheaper than one by one."""


@dataclass(frozen=True)
class Assessment:
    """A mode's own reasons for a review, with its `grounds` in words.

    A mode that audits gives the `band` that the chunk falls in, and the chance that it had of an audit.
    `cost` is the chance that missing a fault here loses the episode.
    """

    reasons: tuple[str, ...] = ()
    grounds: str = ""
    risk: float | None = None
    cost: float = PRIOR_COST
    band: int = 0
    audit_rate: float = 1.0


@dataclass(frozen=True)
class Footing:
    """All that a schedule is made from. `debt` is the blame for failures that the store does not hold."""

    settings: ArbiterSettings
    knowledge: Knowledge
    watch: ChangeWatch
    seed: int
    debt: float = 0.0

    def draws(self, purpose: str) -> Floats:
        return keyed_rng(self.seed, purpose).random(DRAWS)


class Schedule(ABC):
    """One is made for each episode. A new mode needs only `assess`."""

    needs_gripper = False
    keeps_account = False
    """Whether it learns from how episodes end."""
    cap: int | None = None
    """The most steps between two looks. A mode that relies on experience has one, and is also checked."""

    def __init__(self, footing: Footing) -> None:
        self.footing = footing
        self.skipped_chunks = self.skipped_steps = 0
        """Since the last review that was due."""

    @abstractmethod
    def assess(self, now: Occasion) -> Assessment:
        """It must change nothing, since the proposal may be dropped."""

    def due(self, ruled: tuple[str, ...], own: tuple[str, ...]) -> tuple[str, ...]:
        """The reasons that are given out, from those of the rules and those of the mode."""
        return ruled + own

    def opened(self, now: Occasion) -> None:  # noqa: B027
        """The episode's first proposal is about to be assessed."""

    def heard(self, advice: Advice, *, fault: bool) -> None:  # noqa: B027
        """The teacher judged this chunk."""

    def answered(self, advice: Advice, steps: int) -> None:
        """The review that was due has been made, begun or answered by a graph."""
        self.skipped_chunks = self.skipped_steps = 0

    def skipped(self, advice: Advice, steps: int) -> None:
        self.skipped_chunks += 1
        self.skipped_steps += steps
