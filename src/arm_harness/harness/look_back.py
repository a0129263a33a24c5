"""After a failure, the teacher is shown the released chunks that most likely caused it."""

from contextlib import suppress
from dataclasses import replace

from arm_harness.arbiter.advice import Advice
from arm_harness.arbiter.episode import Episode
from arm_harness.errors import BudgetSpent, EpisodeOver, TeacherError
from arm_harness.harness.episode import RunningEpisode
from arm_harness.teacher.replies import Verdict
from arm_harness.teacher.request import Hint, Request

NOTE = Hint("note", "This moment is past: the proposal ran unreviewed, and the episode later failed.")


class LookBack:
    """It keeps a request only while its chunk is among the arbiter's suspects. Nothing moves here."""

    def __init__(self, episode: RunningEpisode, arbiter: Episode) -> None:
        self._episode, self._arbiter = episode, arbiter
        self._requests: dict[int, Request] = {}

    def keep(self, decision: Advice, request: Request) -> None:
        """For a chunk that is about to run with no review."""
        suspects = {each.id for each in self._arbiter.suspects()}
        self._requests = {number: each for number, each in self._requests.items() if number in suspects}
        self._requests[decision.id] = request

    def ask(self) -> None:
        """It stops at the first fault. The episode is over, so a spent cap or a failed call only ends it."""
        episode = self._episode
        with suppress(BudgetSpent, EpisodeOver, TeacherError):
            for decision in self._arbiter.suspects():
                if decision.id not in self._requests:
                    continue
                request = replace(self._requests[decision.id], id=episode.next_id("request"), hints=(NOTE,))
                verdict = episode.calls.ask(replace(request, workspace_ops=()), "look_back")
                if isinstance(verdict, Verdict) and (verdict.objects or verdict.decision == "approve"):
                    self._arbiter.judge(
                        decision,
                        not verdict.objects,
                        stage=verdict.stage,
                        contact=verdict.contact,
                        last_outcome="unknown",
                        evidence=verdict.evidence,
                    )
                    if verdict.objects:
                        return
