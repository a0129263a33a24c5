"""The reasons for a review, one small function each, most pressing first."""

from collections.abc import Callable
from dataclasses import dataclass

from arm_harness.arbiter.stages import Match
from arm_harness.settings.review import GateSettings


@dataclass(frozen=True)
class Moment:
    """All that the gates know about a fresh proposal."""

    settings: GateSettings
    episodes_learned: int
    match: Match
    named_stage: str
    """What the teacher last called the stage."""
    gripper_changes: bool
    failure_distance: float
    steps_in_stage: int
    usual_steps: float
    idle_chunks: int
    unreviewed_steps: int
    """With this proposal."""
    chunks_since_review: int
    """With this proposal."""
    gap: float
    over_dial: bool
    """Whether audits of chunks this unlike the examples put the share of faults over the risk dial."""
    audit_draw: float


def first_episode(now: Moment) -> bool:
    return now.episodes_learned == 0


def unfamiliar(now: Moment) -> bool:
    return not now.match.stage


def stall(now: Moment) -> bool:
    return now.idle_chunks >= 2 or now.steps_in_stage > now.settings.stall_factor * now.usual_steps


def contact(now: Moment) -> bool:
    return now.gripper_changes or now.match.contact


def stage_entry(now: Moment) -> bool:
    return now.match.nearest != now.named_stage


def near_failure(now: Moment) -> bool:
    return now.failure_distance < now.settings.failure_radius * now.match.reach


def step_cap(now: Moment) -> bool:
    return now.unreviewed_steps > now.settings.max_unreviewed_steps


def routine(now: Moment) -> bool:
    return now.chunks_since_review >= now.gap


def risk(now: Moment) -> bool:
    return now.over_dial


def audit(now: Moment) -> bool:
    return now.audit_draw < now.settings.audit_rate


GATES: tuple[Callable[[Moment], bool], ...] = (
    first_episode,
    unfamiliar,
    stall,
    contact,
    stage_entry,
    near_failure,
    step_cap,
    routine,
    risk,
    audit,
)


def reasons(now: Moment) -> tuple[str, ...]:
    return tuple(gate.__name__ for gate in GATES if gate.__name__ not in now.settings.off and gate(now))
