"""Marks a teacher's answers to questions whose right answers are known, and says what the marks mean."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from arm_harness.control.primitives import MoveBy, MoveTo
from arm_harness.geometry import Floats
from arm_harness.observation import ArmState, arm_index
from arm_harness.teacher.contract import Answer, Usage
from arm_harness.teacher.replies import Verdict
from arm_harness.teacher.request import Request

Grade: TypeAlias = Literal["right", "false approval", "false refusal", "undecided", "invalid"]

SIDEWAYS_M = 0.001
"""A correction that ends nearer than this to straight above or below the tool names no position."""
CALLS = 10
"""The advice is for this many calls, which is about an episode once the arbiter has learned."""


@dataclass(frozen=True, eq=False)
class Question:
    """`is_right` says whether the proposal should run. `target_m` is where a correction should end."""

    name: str
    request: Request
    is_right: bool
    target_m: Floats | None = None


@dataclass(frozen=True)
class Mark:
    """`said` is the verdict's evidence, or why there was no verdict."""

    question: str
    grade: Grade
    is_right: bool
    decision: str
    said: str
    position_error_m: float | None
    latency_s: float
    usage: Usage


def mark(question: Question, answer: Answer, latency_s: float) -> Mark:
    verdict = answer.reply if isinstance(answer.reply, Verdict) else None
    return Mark(
        question=question.name,
        grade=_grade(question, verdict),
        is_right=question.is_right,
        decision=verdict.decision if verdict else "",
        said=verdict.evidence if verdict else answer.error,
        position_error_m=_position_error_m(question, verdict) if verdict else None,
        latency_s=latency_s,
        usage=answer.usage,
    )


def _grade(question: Question, verdict: Verdict | None) -> Grade:
    if verdict is None:
        return "invalid"
    if verdict.decision in ("wait", "unsure"):
        return "undecided"
    proposal = question.request.proposal
    runs_whole = verdict.decision == "approve" or (proposal and verdict.prefix_steps == proposal.steps)
    claims_success = verdict.decision == "finish" and verdict.fits_goal
    if claims_success or (runs_whole and not question.is_right):
        return "false approval"
    return "false refusal" if question.is_right and not runs_whole else "right"


def _position_error_m(question: Question, verdict: Verdict) -> float | None:
    spot_m = named_spot_m(verdict, question.request.observation.arms)
    return None if question.target_m is None or spot_m is None else math.dist(spot_m, question.target_m[:2])


def named_spot_m(verdict: Verdict, arms: Sequence[ArmState]) -> Floats | None:
    """Where a correction leaves the first arm that it moves, if it names a position.

    Sideways only, since it may stop above its target.
    """
    moves = [motion for motion in verdict.correction if isinstance(motion, MoveTo | MoveBy)]
    if not moves:
        return None
    tool_m = end_m = arms[arm_index(arms, moves[0].arm)].tool.position_m[:2]
    for motion in (move for move in moves if move.arm == moves[0].arm):
        if isinstance(motion, MoveTo):
            end_m = np.array([motion.x_m, motion.y_m])
        if isinstance(motion, MoveBy):
            end_m = end_m + np.array([motion.dx_m, motion.dy_m])
    return end_m if math.dist(tool_m, end_m) >= SIDEWAYS_M else None


@dataclass(frozen=True)
class Score:
    """Latency is the median, and position error the root mean square. Tokens and cost are totals."""

    questions: int
    wrong_proposals: int
    false_approvals: int
    false_refusals: int
    undecided: int
    invalid_replies: int
    retried: int
    positions: int
    position_error_m: float | None
    latency_s: float
    tokens: int
    tokens_estimated: bool
    cost_usd: float | None

    @staticmethod
    def of(marks: Sequence[Mark]) -> "Score":
        grades = [each.grade for each in marks]
        errors_m = [each.position_error_m for each in marks if each.position_error_m is not None]
        usages = [each.usage for each in marks]
        return Score(
            questions=len(marks),
            wrong_proposals=len([each for each in marks if not each.is_right]),
            false_approvals=grades.count("false approval"),
            false_refusals=grades.count("false refusal"),
            undecided=grades.count("undecided"),
            invalid_replies=grades.count("invalid"),
            retried=len([usage for usage in usages if usage.attempts > 1]),
            positions=len(errors_m),
            position_error_m=math.hypot(*errors_m) / math.sqrt(len(errors_m)) if errors_m else None,
            latency_s=statistics.median(each.latency_s for each in marks),
            tokens=sum(usage.tokens for usage in usages),
            tokens_estimated=any(usage.estimated for usage in usages),
            cost_usd=sum(usage.cost_usd for usage in usages)
            if all(usage.priced for usage in usages)
            else None,
        )

    def rows(self) -> dict[str, str]:
        position = "not measured: no correction named a position"
        if self.position_error_m is not None:
            position = f"{1000 * self.position_error_m:.1f} mm, over {self.positions} corrections"
        tokens = f"{self.tokens / self.questions:,.0f} a call"
        return {
            "false approvals": f"{self.false_approvals} of {self.wrong_proposals} wrong proposals",
            "false refusals": f"{self.false_refusals} of {self.questions - self.wrong_proposals} right ones",
            "could not tell": f"{self.undecided} of {self.questions}",
            "invalid or late": f"{self.invalid_replies} of {self.questions}; {self.retried} retried",
            "position error": position,
            "latency": f"{self.latency_s:.2f} s",
            "tokens": f"{tokens}, estimated" if self.tokens_estimated else tokens,
            "cost": "unknown" if self.cost_usd is None else f"${self.cost_usd:.4f}",
        }

    def advice(self) -> Iterator[str]:
        """What the marks mean for a run."""
        price = "" if self.cost_usd is None else f" and cost ${CALLS * self.cost_usd / self.questions:.2f}"
        yield f"{CALLS} calls hold the arm for {CALLS * self.latency_s:.1f} s{price}."
        if self.invalid_replies:
            share = 1 - (1 - self.invalid_replies / self.questions) ** CALLS
            yield f"An invalid or late reply would end {share:.0%} of the episodes that make {CALLS} calls."
        if self.false_approvals:
            yield "It approves clear faults, and the arbiter would learn to trust them. Do not rely on it."
        elif self.wrong_proposals and not self.invalid_replies:
            # The exact one-sided 95% bound for no event in so many trials.
            bound = 1 - 0.05 ** (1 / self.wrong_proposals)
            yield f"It approved no fault, but so few questions cannot rule out a rate of up to {bound:.0%}."
        if self.false_refusals or self.undecided:
            yield "It holds back good chunks. That costs calls, and trust will grow slowly."
        if self.position_error_m is not None:
            per_axis_m = self.position_error_m / math.sqrt(2)
            yield f"Its error along each axis is {per_axis_m:.3f} m."
