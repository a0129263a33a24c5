"""Settings for when a review is due and what follows a fault."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, Field

from arm_harness.errors import unknown_name
from arm_harness.settings.files import Section

GateName: TypeAlias = Literal[
    "first_episode", "unfamiliar", "stage_entry", "contact", "near_failure", "stall", "step_cap", "audit"
]

AUDIT_RATE, FITTED_AUDIT_RATE = 0.05, 0.01
"""Fewer with fitted risk, since every other review then checks a prediction too, the cap's among them."""
CAP, FITTED_CAP = 60, 120
"""The most steps between two looks of the teacher, by the stages' trust and at first by fitted risk."""


@dataclass(frozen=True)
class ModeListing:
    """`schedule` is a class under `arbiter/modes`. A mode that `learns` decides by experience."""

    schedule: str
    number: Literal["", "K", "P"] = ""
    """K is a gap in chunks, and P a share."""
    learns: bool = False


MODES = {
    "learned": ModeListing("learned:LearnedSchedule", learns=True),
    "plain": ModeListing("plain:PlainSchedule", learns=True),
    "overdue": ModeListing("overdue:OverdueSchedule"),
    "grip": ModeListing("grip:GripperSchedule"),
    "always": ModeListing("always:AlwaysSchedule"),
    "never": ModeListing("never:NeverSchedule"),
    "gates": ModeListing("gates:GatesSchedule", "K", learns=True),
    "interval": ModeListing("interval:IntervalSchedule", "K"),
    "random": ModeListing("random:RandomSchedule", "P"),
}
MODE_FORMS = tuple(f"{name}:{mode.number}".rstrip(":") for name, mode in MODES.items())


@dataclass(frozen=True)
class ReviewMode:
    """`--review`, parsed. `value` is its K or P."""

    name: str
    value: float = 0.0

    @staticmethod
    def parse(text: str) -> "ReviewMode":
        name, colon, number = text.partition(":")
        if name not in MODES or (colon and not MODES[name].number):
            raise ValueError(unknown_name("review mode", text, MODE_FORMS))
        try:
            value = float(number) if MODES[name].number else 0.0
        except ValueError:
            value = math.nan
        if MODES[name].number == "P" and not 0 <= value <= 1:
            raise ValueError(f"{text!r} needs a share from 0 to 1, such as {name}:0.3")
        if MODES[name].number == "K" and not 1 <= value < math.inf:
            raise ValueError(f"{text!r} needs a gap of at least 1 chunk, such as {name}:2.5")
        return ReviewMode(name, value)


class GateSettings(Section):
    audit_rate: float | None = Field(None, ge=0, le=1)
    """The share of released chunks that are reviewed at random: by default 0.05, or 0.01 with fitted risk."""
    max_unreviewed_steps: int | None = Field(None, ge=1)
    """The most steps between two looks of the teacher, if a mode learns. By default it is earned."""
    reach: float = Field(1.0, gt=0, le=2)
    """The unfamiliar distance, over the one within which 98% of a stage's examples have a neighbour."""
    stage_margin: float = Field(1.08, ge=1)
    """A situation is also unfamiliar when a second stage is nearer than this many times the first."""
    failure_radius: float = Field(0.5, ge=0)
    """How near a remembered failure forces a review, as a share of the unfamiliar distance."""
    stall_factor: float = Field(1.5, ge=1)
    """While the stages' trust decides, a stage stalls when it lasts this many times its usual longest."""
    off: tuple[GateName, ...] = ()
    """Gates to leave out, for ablations. Refused on hardware."""


class TrustSettings(Section):
    z: float = Field(1.96, gt=0)
    """Of the Wilson bound. Larger needs more evidence for the same gap."""
    fade: float = Field(0.99, gt=0, le=1)
    """What each new outcome leaves of a stage's older ones. Nearer 1 notices a change later."""
    tolerance: float = Field(0.5, gt=0, le=1)
    """The accepted chance, by the bound, of a fault somewhere in one gap. Larger gives longer gaps."""
    examples: int = Field(96, ge=8, le=1024)
    """Examples kept for each stage."""
    failures: int = Field(48, ge=0, le=1024)
    """Failures remembered."""
    carry_over: bool = True
    """Under `learned`, start a new instruction or checkpoint from its relatives' experience, once checked."""


class RiskSettings(Section):
    fit: bool = True
    """Let `learned` fit the chance of a refusal. Off leaves every decision to the stages' trust."""
    threshold: float | None = Field(None, gt=0, le=1)
    """A fitted chance of a refusal from which a chunk is always reviewed, however harmless its fault."""
    max_share: float | None = Field(None, gt=0, le=1)
    """The share of released chunks that may be faults. Only what audits show to be within it is released."""


def _known_mode(text: str) -> str:
    ReviewMode.parse(text)
    return text


Review = Annotated[str, AfterValidator(_known_mode)]
MaxLoss = Annotated[float, Field(ge=0, le=100)]
MAX_LOSS = 2.0


class ArbiterSettings(Section):
    """All that the arbiter reads."""

    review: Review = "learned"
    max_loss: MaxLoss = MAX_LOSS
    simulated: bool = False
    frozen: bool = False
    gates: GateSettings = GateSettings()
    trust: TrustSettings = TrustSettings()
    risk: RiskSettings = RiskSettings()
    always_review_contact: bool = False

    @property
    def margin(self) -> float:
        """`max_loss`, as a share of episodes."""
        return self.max_loss / 100

    @cached_property
    def mode(self) -> ReviewMode:
        return ReviewMode.parse(self.review)


class RecoverySettings(Section):
    correct_steps: int = Field(120, ge=1)
    """The step budget for correcting in place."""
    retry_steps: int = Field(120, ge=0)
    """The step budget for retrying from the last checkpoint. 0 skips this level."""
    earlier_steps: int = Field(120, ge=0)
    """The step budget for retrying from an earlier checkpoint. 0 skips this level."""
