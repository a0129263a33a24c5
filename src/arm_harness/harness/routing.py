"""Puts a proposal to the arbiter, and turns its decision into what the loop does next."""

import time
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from arm_harness.arbiter.advice import Advice
from arm_harness.arbiter.episode import Episode
from arm_harness.arbiter.reasons import SAMPLED, applying
from arm_harness.control.chunk import Chunk, Receipt, Setpoint
from arm_harness.errors import BadInput, StudentError
from arm_harness.geometry import Floats
from arm_harness.harness import events
from arm_harness.harness.episode import RunningEpisode
from arm_harness.harness.guards import Choice
from arm_harness.harness.hooks import Screening
from arm_harness.harness.reuse import Graphs
from arm_harness.observation import Observation

Way: TypeAlias = Literal["release", "review", "background", "reuse"]

MAY_RUN_BEHIND = frozenset({"audit", "routine"})


@dataclass(frozen=True, eq=False)
class Route:
    """`choice` is the graph node that answers or, under an audit, would have answered."""

    proposal: Screening
    decision: Advice
    way: Way
    reasons: tuple[str, ...]
    choice: Choice | None
    decide_s: float

    @property
    def event(self) -> events.Decision:
        decision = self.decision
        return events.Decision(
            chunk_id=self.proposal.chunk.id,
            route="block" if self.proposal.blocked else self.way,
            reasons=self.reasons,
            stage=decision.stage,
            trust=decision.trust,
            gap=decision.gap,
            would_skip=decision.would_skip,
            decide_s=self.decide_s,
            risk=decision.risk,
            explanation=decision.explanation,
        )


class Router:
    def __init__(self, episode: RunningEpisode, arbiter: Episode, graphs: Graphs) -> None:
        self._episode, self._arbiter, self._graphs = episode, arbiter, graphs

    def route(self, proposal: Screening) -> Route:
        started_s, last = time.perf_counter(), self._episode.last
        if last and last.refusal:
            self._arbiter.rejected()
        forced = applying(
            hook=proposal.review or proposal.blocked, instruction=self._episode.has_new_instruction
        )
        decision = self.decide(proposal.chunk, forced)
        reasons = decision.reasons
        due = tuple(reason for reason in reasons if reason not in SAMPLED)
        choice = self._graphs.choose(decision, proposal.chunk, due)
        if choice:
            decision = self._arbiter.waive(decision)
            reasons = decision.reasons or due
        way = self._way(decision, choice)
        return Route(proposal, decision, way, reasons, choice, time.perf_counter() - started_s)

    def decide(self, chunk: Chunk, forced: tuple[str, ...] = ()) -> Advice:
        """The arbiter's decision on a chunk that was proposed for the latest observation."""
        episode, observation = self._episode, self._episode.observation
        state, rows = observation.state, chunk.rows
        if episode.config.generator.action_space.tool_path:
            state = tool_state(episode.setpoint, observation, episode.last)
            rows = np.hstack([path.tool_rows for path in chunk.paths])
        keypoints = episode.action.keypoints if episode.action else ()
        try:
            return self._arbiter.decide(
                state,
                rows,
                images={image.name: image.rgb for image in observation.images},
                keypoints=[(each.x_m, each.y_m, each.z_m) for each in keypoints],
                forced=forced,
                done=chunk.done,
                runs=episode.config.rows_run,
            )
        except BadInput as error:
            raise StudentError(f"the arbiter cannot judge this proposal: {error}") from error

    def _way(self, decision: Advice, choice: Choice | None) -> Way:
        if not decision.reasons:
            return "reuse" if choice else "release"
        config = self._episode.config
        trusted = config.mode.name == "learned" and decision.gap > 1 and not decision.contact
        as_proposed = not (choice and choice.action)
        if config.background and trusted and as_proposed and MAY_RUN_BEHIND.issuperset(decision.reasons):
            return "background"
        return "review"


def tool_state(start: Setpoint, observation: Observation, last: Receipt | None) -> Floats:
    """For each arm: the row from which the chunk starts, the measured width and the tracking error."""
    tracking_m = last.tracking_error_m if last else 0.0
    parts = (
        (*arm.tool.position_m, *arm.tool.quat, arm.width_m, seen.width_m, tracking_m)
        for arm, seen in zip(start.arms, observation.arms, strict=True)
    )
    return np.concatenate(list(parts))
