"""The reasons for a review, one small function each, and what a person is told of each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True, kw_only=True)
class Moment:
    """All that the gates know about a fresh proposal. The counts include that proposal."""

    first_episode: bool
    changed: bool
    on_trial: bool
    familiar: bool
    enters_stage: bool
    gripper_changes: bool
    looks_like_contact: bool
    near_failure: bool
    overdue: bool
    """Whether the stage, or the episode, has lasted far longer than it usually does."""
    idle_chunks: int
    over_cap: bool
    gap_spent: bool
    drawn_for_audit: bool
    too_risky: bool = False
    held_back: bool = False


Gate: TypeAlias = Callable[[Moment], bool]


def first_episode(now: Moment) -> bool:
    return now.first_episode


def changed(now: Moment) -> bool:
    return now.changed


def unfamiliar(now: Moment) -> bool:
    return not now.familiar


def stall(now: Moment) -> bool:
    return now.idle_chunks >= 2 or now.overdue


def contact(now: Moment) -> bool:
    return now.gripper_changes or now.looks_like_contact


def stage_entry(now: Moment) -> bool:
    return now.enters_stage


def near_failure(now: Moment) -> bool:
    return now.near_failure


def likely_fault(now: Moment) -> bool:
    return now.too_risky


def step_cap(now: Moment) -> bool:
    return now.over_cap


def routine(now: Moment) -> bool:
    return now.gap_spent


def check(now: Moment) -> bool:
    return now.on_trial


def risk(now: Moment) -> bool:
    return now.held_back


def audit(now: Moment) -> bool:
    return now.drawn_for_audit


GATES: dict[Gate, str] = {
    first_episode: "nothing has been learned about this setup yet",
    changed: "the world seems to have changed",
    unfamiliar: "the situation is unlike any that the teacher has judged",
    stall: "the student is making no progress, or taking far longer than usual",
    contact: "the gripper changes, or the teacher called such moments contact",
    stage_entry: "a new stage begins",
    near_failure: "a chunk like this one failed before",
    likely_fault: "the teacher is likely to refuse it",
    step_cap: "too many steps would have run since the teacher last looked",
    routine: "trust does not reach to one more chunk without a review",
    check: "experience is being checked before it is relied on",
    risk: "audits have not shown that such chunks stay within risk.max_share",
    audit: "it was drawn at random, to check the chunks that go unreviewed",
}
"""Most pressing first."""

SAMPLED = ("risk", "audit")
"""These pick among the chunks that would otherwise go unreviewed."""


def fired(now: Moment) -> tuple[str, ...]:
    return tuple(gate.__name__ for gate in GATES if gate(now))
