"""Builds the loop's review requests, and passes each verdict to the parts that learn from it."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from arm_harness.arbiter.episode import Episode
from arm_harness.control.chunk import Chunk
from arm_harness.errors import EpisodeOver, TeacherError
from arm_harness.harness.calls import SHADOW
from arm_harness.harness.episode import RunningEpisode
from arm_harness.harness.events import Shadow
from arm_harness.harness.hooks import Hooks
from arm_harness.harness.recovery import Ladder
from arm_harness.harness.remedies import correction_steps, teacher_error_m
from arm_harness.harness.reuse import Graphs
from arm_harness.harness.routing import Route
from arm_harness.harness.second_look import measure_error_m
from arm_harness.teacher.replies import Graph, Reply, Verdict
from arm_harness.teacher.request import ASKED_AGAIN, SHADOW_IDS, Checkpoint, Hint, Request


class Reviews:
    def __init__(
        self, episode: RunningEpisode, arbiter: Episode, *, ladder: Ladder, graphs: Graphs, hooks: Hooks
    ) -> None:
        self._episode, self._arbiter, self._ladder = episode, arbiter, ladder
        self._graphs, self._hooks = graphs, hooks
        recent = arbiter.experience.failures[::-1][: episode.config.teacher.history]
        self._failures = tuple(f"{each.stage}: {each.evidence}" for each in recent)
        self._missing = False
        self.last_remedy = ""
        """What really ran after the teacher's last objection, until the teacher has been told."""
        if episode.config.shadow:
            episode.tallies.update(missed_faults=0, missed_fault_runs=0, skipped=0)

    def request(self, chunk: Chunk, **fields: Any) -> Request:
        return self._episode.request(
            proposal=chunk,
            stage_names=tuple(self._arbiter.stage_names),
            fault=self._ladder.fault,
            error_m=teacher_error_m(self._episode, self._arbiter, self._arbiter.stage),
            correction_steps=correction_steps(self._episode, chunk),
            failures=self._failures,
            turns=(self.last_remedy,) if self.last_remedy else (),
            **fields,
        )

    def hold(self, route: Route) -> Verdict:
        """A review for which the arm stands still."""
        proposal = route.proposal
        hints = self._hooks.hints(self._arbiter.stage, for_review=True)
        if proposal.blocked:
            hints += (Hint("note", f"A patch blocks this proposal: {proposal.blocked}"),)
        accepts = ("verdict", "graph") if self._graphs.wanted(route.decision) else ("verdict",)
        request = self.request(proposal.chunk, hints=hints, accepts=accepts)
        reply = self._episode.ask(request, route.reasons[0])
        verdict = self.heard(route, reply)
        self._score_stage(route, verdict)
        self._graphs.adopt(reply if isinstance(reply, Graph) else None)
        self._missing, self.last_remedy = False, ""
        # A person remembers their answer, so asking again would measure nothing.
        can_measure = self._episode.config.teacher.provider != "human"
        if can_measure and not request.error_m and self._arbiter.teacher_error_m is None:
            # With no call left there can be no gentler remedy either, so the correction is the last word.
            with suppress(EpisodeOver):
                self._measure(request, verdict)
        return verdict

    def _measure(self, request: Request, verdict: Verdict) -> None:
        episode = self._episode

        def ask_again(look: int) -> Verdict:
            # The number makes each prompt differ, so that no cache can give the same answer again.
            note = Hint("note", f"{ASKED_AGAIN}, to measure your error. Nothing has moved. (Look {look})")
            again = replace(request, id=episode.next_id("request"), hints=(*request.hints, note))
            return _verdict(episode.ask(again, "second_look"))

        error_m = measure_error_m(verdict, episode.setpoint.arms, ask_again)
        if error_m is not None:
            self._arbiter.measured_teacher(error_m)

    def heard(self, route: Route, reply: Reply) -> Verdict:
        verdict, choice = _verdict(reply), route.choice
        if verdict.refuses:
            self._episode.tallies["faults_found"] += 1
        if choice and verdict.refuses:
            self._graphs.retire(choice)
        of_a_node = bool(choice and choice.action)
        if (verdict.objects or verdict.decision == "approve") and not of_a_node:
            self._arbiter.judge(
                route.decision,
                approved=not verdict.objects,
                stage=verdict.stage,
                contact=verdict.contact,
                last_outcome=verdict.last_outcome,
                evidence=verdict.evidence,
            )
        else:
            self._arbiter.looked(
                route.decision,
                last_outcome=verdict.last_outcome,
                evidence=verdict.evidence,
                node_fault=verdict.refuses if of_a_node else None,
            )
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
        """With --shadow, ask what a review would have said of a chunk that gets none."""
        episode = self._episode
        if not episode.config.shadow or route.way == "background":
            return
        request = self.request(chunk, id=SHADOW_IDS + episode.next_id("shadow"))
        verdict = _verdict(episode.calls.ask(request, SHADOW))
        episode.tallies["skipped"] += 1
        if verdict.refuses:
            episode.tallies["missed_faults"] += 1
        if verdict.refuses and not self._missing:
            episode.tallies["missed_fault_runs"] += 1
        self._missing = verdict.refuses
        self._score_stage(route, verdict)
        episode.emit(Shadow(chunk.id, verdict.stage, verdict.refuses, verdict.evidence))

    def _score_stage(self, route: Route, verdict: Verdict) -> None:
        if not self._episode.config.shadow:
            return
        stage, tallies = route.decision.stage, self._episode.tallies
        tallies["assessed"] += 1
        tallies["staged"] += 1 if stage else 0
        tallies["staged_rightly"] += 1 if stage == verdict.stage else 0


def _verdict(reply: Reply) -> Verdict:
    if isinstance(reply, Graph):
        return reply.verdict
    if not isinstance(reply, Verdict):
        raise TeacherError(f"the teacher answered a review with a {reply.kind} reply")
    return reply
