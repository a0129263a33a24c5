"""One episode's record of what was proposed, what the teacher said and what ran, by decision.

This is where trust is earned. A chunk counts for it only if the teacher approved it, it then ran whole, and
the review of the very next proposal found that it went well. Bad news needs no such chain.
"""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from arm_harness.arbiter.advice import Advice
from arm_harness.arbiter.audits import Audit
from arm_harness.arbiter.experience import ChunkLesson, Move
from arm_harness.arbiter.proposal import ProposedArrays
from arm_harness.arbiter.risk_model import Case
from arm_harness.geometry import Floats

Outcome: TypeAlias = Literal["ok", "error", "unknown"]


@dataclass(frozen=True)
class Judgement:
    """`last_outcome` is about whatever ran just before the proposal."""

    approved: bool
    stage: str
    contact: bool
    last_outcome: Outcome
    evidence: str

    @property
    def finds_fault(self) -> bool:
        return not self.approved or self.last_outcome == "error"


@dataclass(frozen=True)
class Hindsight:
    """What a later review said of a chunk or correction that ran. `all_well` if it also approved the next."""

    outcome: Outcome
    evidence: str
    all_well: bool


UNFITTED_RISK = 0.02
"""Taken for a chunk that was released by its stage's trust."""
NO_REPORT = Hindsight("unknown", "", all_well=False)


@dataclass(eq=False, kw_only=True)
class LedgerEntry:
    """`follows` is the entry whose chunk or correction had just run. None if it was anything else."""

    decision: Advice
    proposal: ProposedArrays
    signals: Floats
    cost: float
    """The chance that the episode is lost, if this chunk is a fault and runs."""
    band: int
    audit_rate: float
    trusted: bool
    """Whether experience alone would have released it."""
    idle: bool
    step: int
    follows: "LedgerEntry | None"
    judgement: Judgement | None = None
    steps_run: int = 0
    ran_unjudged: bool = False
    correction: tuple[Move, ...] = ()
    """Set once a correction has run whole in the chunk's place."""
    waived: bool = False
    """Whether the review that was due has been answered by a graph, or goes on in the background."""
    node_fault: bool | None = None
    """What an audit made of the motion that a graph node would have run in the chunk's place."""
    report: Hindsight = NO_REPORT

    def report_on_last(self, report: Hindsight) -> None:
        """The first definite word on a chunk stands."""
        if self.follows and self.follows.report.outcome == "unknown":
            self.follows.report = report

    @property
    def ran_whole(self) -> bool:
        return self.steps_run == self.proposal.steps

    @property
    def _went_wrong(self) -> bool:
        return self.steps_run > 0 and self.report.outcome == "error"

    @property
    def executed(self) -> ProposedArrays:
        """The proposal, cut to the steps that ran. For a corrected one it is what the student foresaw."""
        chunk, steps = self.proposal.chunk, self.steps_run or len(self.proposal.chunk)
        return replace(self.proposal, chunk=chunk[:steps], unrun=chunk[steps:])

    @property
    def risk(self) -> float:
        return self.decision.risk or UNFITTED_RISK

    @property
    def harm(self) -> float:
        """The chance that running it loses the episode, by all that has been heard of it."""
        return self.cost * (not self.judgement.approved if self.judgement else self.risk)

    def lesson(self, has_tool: bool) -> ChunkLesson | None:
        judgement, report = self.judgement, self.report
        if judgement is None:
            return None
        went_well = self.ran_whole and report.outcome == "ok"
        if judgement.approved and not (self._went_wrong or went_well):
            return None
        mended = report.outcome == "ok" and report.all_well
        return ChunkLesson(
            stage=judgement.stage,
            features=self.decision.situation,
            ok=judgement.approved and went_well,
            contact=judgement.contact,
            tool_m=self.proposal.state[:3] if has_tool else np.zeros(3),
            evidence=report.evidence if judgement.approved else judgement.evidence,
            mended_by=self.correction if mended else (),
        )

    def case(self) -> Case | None:
        """An approval of a chunk that did not run whole teaches the risk model nothing."""
        if self.judgement is None:
            return None
        refused = self.judgement.finds_fault or self._went_wrong
        if not (refused or self.ran_whole):
            return None
        return Case(self.signals, refused, episode=0, step=self.step)

    def audit(self) -> Audit | None:
        """Set if the review was a fair sample of its band, with the chance that it had of being made."""
        reasons = self.decision.reasons
        fault = self.judgement.finds_fault if self.judgement else self.node_fault
        if fault is None or not reasons:
            return None
        if self.judgement and not (fault or self.ran_whole):
            return None
        if reasons[0] == "risk":
            return Audit(self.band, 1.0, fault)
        if reasons[0] == "audit" or (self.ran_unjudged and "audit" in reasons):
            return Audit(self.band, self.audit_rate, fault)
        return None
