"""The reasons for a review, most pressing first, with what a person is told of each."""

from collections.abc import Iterable

REASONS = {
    "recovery": "a fault is still open",
    "retry": "the teacher asked for another proposal",
    "refused": "the limit gate refused the last chunk",
    "hook": "a patch asked for it",
    "instruction": "the instruction has changed",
    "done": "the student says that the task is done",
    "refused_before": "the teacher has refused this very chunk",
    "first_episode": "nothing has been learned about this setup yet",
    "changed": "the world seems to have changed",
    "unfamiliar": "the situation is unlike any that the teacher has judged",
    "stall": "the student is making no progress, or taking far longer than usual",
    "contact": "the gripper changes, or the teacher called such moments contact",
    "stage_entry": "a new stage begins",
    "near_failure": "a chunk like this one failed before",
    "likely_fault": "its chance of a refusal, times the cost of missing that, is worth a call",
    "step_cap": "too many steps would have run since the teacher last looked",
    "routine": "trust does not reach to one more chunk without a review",
    "check": "experience is being checked before it is relied on",
    "risk": "audits have not shown that such chunks stay within risk.max_share",
    "audit": "it was drawn at random, to check the chunks that go unreviewed",
    "always": "every chunk is reviewed",
    "interval": "the fixed interval has passed",
    "random": "it was drawn at random",
    "overdue": "the episode has outlasted the usual success",
    "grip": "the gripper's command changes",
}
"""A reason that is not listed comes last, and stands for itself."""

SAMPLED = ("risk", "audit")
"""These pick among the chunks that would otherwise go unreviewed."""

_RANKS = {reason: rank for rank, reason in enumerate(REASONS)}


def in_order(reasons: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(reasons, key=lambda reason: _RANKS.get(reason, len(_RANKS))))


def applying(**conditions: object) -> tuple[str, ...]:
    """The names whose conditions hold."""
    return tuple(reason for reason, holds in conditions.items() if holds)


def why(reasons: tuple[str, ...]) -> str:
    if not reasons:
        return "No review is due."
    return f"A review is due: {'; '.join(REASONS.get(reason, reason) for reason in reasons)}."
