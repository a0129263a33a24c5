"""Builds the loop's review requests, and passes each verdict to the parts that learn from it."""

from typing import Any

from arm_harness.arbiter.audits import Audit
from arm_harness.arbiter.episode import Arbiter
from arm_harness.arbiter.experience import Experience
from arm_harness.core.chunk import Chunk
from arm_harness.core.errors import TeacherError
from arm_harness.core.events import Shadow
from arm_harness.core.replies import Graph, Reply, Verdict
from arm_harness.core.request import Checkpoint, Hint, Request
from arm_harness.harness.calls import EpisodeOver
from arm_harness.harness.episode import Episode
from arm_harness.harness.hooks import Hooks, Screening
from arm_harness.harness.learned_nodes import tool_relative
from arm_harness.harness.recovery import Ladder
from arm_harness.harness.reuse import Graphs
from arm_harness.harness.routing import Route

SHADOW_IDS = 1_000_000
"""Shadow requests count from here, so that the real ones keep their ids."""


class Reviews:
    def __init__(
        self,
        episode: Episode,
        experience: Experience,
        arbiter: Arbiter,
        ladder: Ladder,
        graphs: Graphs,
        hooks: Hooks,
    ) -> None:
        self._episode, self._arbiter, self._ladder = episode, arbiter, ladder
        self._graphs, self._hooks = graphs, hooks
        recent = experience.failures[::-1][: episode.settings.teacher.history]
        self._failures = tuple(f"{each.stage}: {each.evidence}" for each in recent)
        self._missing = False
        if episode.settings.shadow:
            episode.tallies.update(missed_faults=0, missed_fault_runs=0, skipped=0)

    def request(self, chunk: Chunk, **fields: Any) -> Request:
        return self._episode.request(
            proposal=chunk,
            stage_names=tuple(self._arbiter.stage_names),
            fault=self._ladder.fault,
            failures=self._failures,
            **fields,
        )

    def hold(self, route: Route, proposal: Screening) -> Verdict:
        """A review for which the arm stands still."""
        episode = self._episode
        hints = self._hooks.hints(self._arbiter.stage, for_review=True)
        if proposal.blocked:
            hints += (Hint("note", f"A patch blocks this proposal: {proposal.blocked}"),)
        accepts = ("verdict", "graph") if self._graphs.wanted(route.assessment) else ("verdict",)
        reply = episode.ask(self.request(proposal.chunk, hints=hints, accepts=accepts), route.reasons[0])
        verdict = self.heard(route, reply)
        self._score_stage(route, verdict)
        self._graphs.adopt(reply if isinstance(reply, Graph) else None)
        if episode.settings.mode.name == "always" and route.decision.would_skip:
            # The gates keep their own count, so that the evidence shows what they would have done alone.
            self._arbiter.released(proposal.chunk.steps)
        else:
            self._arbiter.answered(verdict.stage, proposal.chunk.steps)
        self._missing = False
        return verdict

    def heard(self, route: Route, reply: Reply) -> Verdict:
        verdict, episode, choice = _verdict(reply), self._episode, route.choice
        if not (choice and choice.action):
            self._arbiter.judged(
                route.assessment, verdict, tool_relative(verdict.correction, episode.setpoint.tool)
            )
        if choice and verdict.refuses:
            self._graphs.retire(choice)
        if route.audited:
            by_dial = "risk" in route.reasons
            chance = 1.0 if by_dial else episode.settings.gates.audit_rate
            audit = Audit(route.assessment.match.likeness, chance, verdict.refuses)
            self._arbiter.lessons.audits.append(audit)
            # What the dial holds back is never released, so it says nothing of what is.
            episode.tallies.update({} if by_dial else audit.tallies())
        return verdict

    def pick(self, chunk: Chunk) -> Checkpoint:
        """The earlier checkpoint that the teacher wants to go back to."""
        offered = tuple(self._ladder.checkpoints[:-1])
        verdict = _verdict(self._episode.ask(self.request(chunk, checkpoints=offered), "checkpoint"))
        if verdict.decision == "finish":
            raise EpisodeOver("finished", claimed=verdict.fits_goal)
        for checkpoint in offered:
            if checkpoint.id == verdict.checkpoint:
                return checkpoint
        raise EpisodeOver("recovery_exhausted")

    def shadow(self, route: Route, chunk: Chunk) -> None:
        """With --shadow, ask what a review would have said of a chunk that runs with no approval."""
        episode = self._episode
        if not episode.settings.shadow:
            return
        request = self.request(chunk, id=SHADOW_IDS + episode.next_id("shadow"))
        verdict = _verdict(episode.calls.ask_off_the_books(request))
        episode.tallies.update(
            skipped=1,
            missed_faults=int(verdict.refuses),
            missed_fault_runs=int(verdict.refuses and not self._missing),
        )
        self._missing = verdict.refuses
        self._score_stage(route, verdict)
        episode.emit(Shadow(chunk.id, verdict.stage, verdict.refuses, verdict.evidence))

    def _score_stage(self, route: Route, verdict: Verdict) -> None:
        if self._episode.settings.shadow:
            stage, tallies = route.assessment.match.stage, self._episode.tallies
            tallies.update(assessed=1, staged=int(bool(stage)), staged_rightly=int(stage == verdict.stage))


def _verdict(reply: Reply) -> Verdict:
    if isinstance(reply, Graph):
        return reply.verdict
    if not isinstance(reply, Verdict):
        raise TeacherError(f"the teacher answered a review with a {reply.kind} reply")
    return reply
