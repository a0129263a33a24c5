"""Builds the loop's review requests, and gets a verdict for each."""

from typing import Any

from arm_harness.control.chunk import Chunk
from arm_harness.errors import TeacherError
from arm_harness.harness.arbiter import Arbiter, Assessment
from arm_harness.harness.calls import EpisodeOver
from arm_harness.harness.episode import Episode
from arm_harness.harness.events import Shadow
from arm_harness.harness.experience import Experience
from arm_harness.harness.hooks import Hooks
from arm_harness.harness.recovery import Ladder
from arm_harness.teacher.replies import Reply, Verdict
from arm_harness.teacher.request import Checkpoint, Hint, Request

SHADOW_IDS = 1_000_000
"""Shadow requests count from here, so that the real ones keep their ids."""


class Reviews:
    def __init__(
        self, episode: Episode, experience: Experience, arbiter: Arbiter, ladder: Ladder, hooks: Hooks
    ) -> None:
        self._episode, self._arbiter, self._ladder, self._hooks = episode, arbiter, ladder, hooks
        recent = experience.failures[::-1][: episode.settings.teacher.history]
        self._failures = tuple(f"{each.stage}: {each.evidence}" for each in recent)
        self._missing = False
        if episode.settings.shadow:
            episode.tallies.update(missed_faults=0, missed_fault_runs=0, skipped=0, staged=0, staged_rightly=0)

    def hold(self, chunk: Chunk, reason: str, blocked: str = "") -> Verdict:
        """A review for which the arm stands still."""
        hints = self._hooks.hints(self._arbiter.stage, for_review=True)
        if blocked:
            hints += (Hint("note", f"A patch blocks this proposal: {blocked}"),)
        self._missing = False
        return _verdict(self._episode.ask(self._request(chunk, hints=hints), reason))

    def pick(self, chunk: Chunk) -> Checkpoint:
        """The earlier checkpoint that the teacher wants to go back to."""
        offered = tuple(self._ladder.checkpoints[:-1])
        verdict = _verdict(self._episode.ask(self._request(chunk, checkpoints=offered), "checkpoint"))
        if verdict.decision == "finish":
            raise EpisodeOver("finished", claimed=verdict.fits_goal)
        for checkpoint in offered:
            if checkpoint.id == verdict.checkpoint:
                return checkpoint
        raise EpisodeOver("recovery_exhausted")

    def shadow(self, chunk: Chunk, assessment: Assessment) -> None:
        """With --shadow, ask what a review of this skipped chunk would have said."""
        episode = self._episode
        if not episode.settings.shadow:
            return
        request = self._request(chunk, id=SHADOW_IDS + episode.next_id("shadow"))
        verdict = _verdict(episode.calls.ask_off_the_books(request))
        episode.tallies.update(
            skipped=1,
            missed_faults=int(verdict.refuses),
            missed_fault_runs=int(verdict.refuses and not self._missing),
        )
        self._missing = verdict.refuses
        self.score_stage(assessment, verdict)
        episode.emit(Shadow(chunk.id, verdict.stage, verdict.refuses, verdict.evidence))

    def score_stage(self, assessment: Assessment, verdict: Verdict) -> None:
        if self._episode.settings.shadow:
            stage = assessment.match.stage
            tallies = self._episode.tallies
            tallies.update(assessed=1, staged=int(bool(stage)), staged_rightly=int(stage == verdict.stage))

    def _request(self, chunk: Chunk, **fields: Any) -> Request:
        return self._episode.request(
            proposal=chunk,
            stage_names=tuple(self._arbiter.stage_names),
            fault=self._ladder.fault,
            failures=self._failures,
            **fields,
        )


def _verdict(reply: Reply) -> Verdict:
    if not isinstance(reply, Verdict):
        raise TeacherError(f"the teacher answered a review with a {reply.kind} reply")
    return reply
