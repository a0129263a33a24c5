"""From the reasons for a review to what is done about them."""

import time
from dataclasses import dataclass
from typing import Literal, TypeAlias

from arm_harness.arbiter.episode import Arbiter, Assessment
from arm_harness.core.events import Decision
from arm_harness.harness.episode import Episode
from arm_harness.harness.guards import Choice
from arm_harness.harness.hooks import Screening
from arm_harness.harness.reuse import Graphs

Way: TypeAlias = Literal["release", "review", "background", "reuse"]

SAMPLED = ("risk", "audit")
"""Reasons that pick among the chunks which would otherwise go unreviewed."""
MAY_RUN_BEHIND = frozenset({"audit", "routine"})


@dataclass(frozen=True, eq=False)
class Route:
    """`choice` is the graph node that answers or, under an audit, would have answered."""

    proposal: Screening
    assessment: Assessment
    way: Way
    reasons: tuple[str, ...]
    choice: Choice | None
    decision: Decision

    @property
    def audited(self) -> bool:
        """Whether this review is a fair sample of the chunks that run with no approval."""
        return bool(self.reasons) and (
            self.reasons[0] in SAMPLED or (self.way == "background" and "audit" in self.reasons)
        )


def route(episode: Episode, arbiter: Arbiter, graphs: Graphs, proposal: Screening, fault: str) -> Route:
    started_s, settings, chunk = time.perf_counter(), episode.settings, proposal.chunk
    assessment = arbiter.assess(episode.observation, episode.setpoint, chunk)
    pressing = {
        "recovery": fault,
        "refused": episode.last and episode.last.refusal,
        "hook": proposal.review or proposal.blocked,
        "done": chunk.done,
    }
    forced = tuple(reason for reason, applies in pressing.items() if applies)
    reasons = () if settings.mode.name == "never" else forced + assessment.reasons
    due = tuple(reason for reason in reasons if reason not in SAMPLED)
    choice = graphs.choose(assessment, chunk, due)
    if choice:
        reasons = tuple(reason for reason in reasons if reason in SAMPLED) or due
    way: Way = "reuse" if choice and reasons == due else "review" if reasons else "release"
    trusted = settings.mode.name == "learned" and assessment.gap > 1 and not assessment.contact
    as_proposed = not (choice and choice.action)
    if way == "review" and settings.background.enabled and trusted and as_proposed:
        way = "background" if MAY_RUN_BEHIND.issuperset(reasons) else way
    decision = Decision(
        chunk.id,
        "block" if proposal.blocked else way,
        reasons,
        assessment.match.stage,
        assessment.trust,
        assessment.gap,
        not (forced or assessment.gated),
        time.perf_counter() - started_s,
    )
    return Route(proposal, assessment, way, reasons, choice, decision)
