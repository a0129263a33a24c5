"""The episode loop: the student proposes, the gates decide, the teacher reviews, the controller executes."""

import time
from typing import Literal

from arm_harness.control.chunk import Chunk
from arm_harness.harness.arbiter import Arbiter, Assessment
from arm_harness.harness.calls import EpisodeOver
from arm_harness.harness.episode import Episode
from arm_harness.harness.events import Basis, Decision, Recovery
from arm_harness.harness.experience import Experience, Lessons
from arm_harness.harness.hooks import Hooks, Screening
from arm_harness.harness.recovery import Ladder, way_back
from arm_harness.harness.reviews import Reviews
from arm_harness.teacher.replies import Verdict

CORRECTION_CHUNKS = 2


class Supervisor:
    """The command source that runs the student under review."""

    def __init__(self, episode: Episode, experience: Experience, lessons: Lessons, hooks: Hooks) -> None:
        self._episode, self._hooks = episode, hooks
        self._has_teacher = episode.settings.mode.name != "never"
        self.arbiter = Arbiter(episode.settings, experience, lessons, episode.seed)
        self._ladder = Ladder(episode.settings.recovery)
        self._reviews = Reviews(episode, experience, self.arbiter, self._ladder, hooks)

    def run(self) -> None:
        while True:
            self._escalate()
            proposal = self._propose()
            assessment, reasons = self._decide(proposal)
            if reasons:
                # An approval must be for the chunk that runs, so the student proposes again from rest.
                proposal = self._propose() if self._episode.brake() else proposal
                verdict = self._reviews.hold(proposal.chunk, reasons[0], proposal.blocked)
                self._reviews.score_stage(assessment, verdict)
                self.arbiter.reviewed(assessment, verdict, proposal.chunk.steps)
                self._obey(verdict, proposal)
            else:
                self._reviews.shadow(proposal.chunk, assessment)
                self.arbiter.released(proposal.chunk.steps)
                self._run(proposal, "released")

    def _propose(self) -> Screening:
        self._hooks.hints(self.arbiter.stage, for_review=False)
        return self._hooks.screen(self._episode.propose(), self.arbiter.stage)

    def _decide(self, proposal: Screening) -> tuple[Assessment, tuple[str, ...]]:
        episode, started_s = self._episode, time.perf_counter()
        assessment = self.arbiter.assess(episode.observation, episode.setpoint, proposal.chunk)
        pressing = {
            "recovery": self._ladder.fault,
            "refused": episode.last and episode.last.refusal,
            "hook": proposal.review or proposal.blocked,
            "done": proposal.chunk.done,
        }
        forced = tuple(reason for reason, applies in pressing.items() if applies)
        reasons = forced + assessment.reasons if self._has_teacher else ()
        route: Literal["review", "block", "release"] = (
            "block" if proposal.blocked else "review" if reasons else "release"
        )
        would_skip = not (forced or assessment.gated)
        stage, trust, gap = assessment.match.stage, assessment.trust, assessment.gap
        decide_s = time.perf_counter() - started_s
        episode.emit(Decision(proposal.chunk.id, route, reasons, stage, trust, gap, would_skip, decide_s))
        return assessment, reasons

    def _obey(self, verdict: Verdict, proposal: Screening) -> None:
        episode, chunk = self._episode, proposal.chunk
        if verdict.decision == "finish":
            raise EpisodeOver("finished", claimed=verdict.fits_goal)
        if verdict.refuses:
            self._fault(verdict.evidence)
        elif verdict.last_outcome == "ok" and self._ladder.verified(verdict, episode.setpoint):
            episode.emit(Recovery("cleared", ""))
        if verdict.decision == "correct":
            episode.move(verdict.correction, "correction", "corrected", chunk.steps, CORRECTION_CHUNKS)
        elif verdict.decision == "approve_prefix":
            self._run(Screening(chunk.prefix(verdict.prefix_steps), proposal.blocked), "approved")
        else:
            self._run(proposal, "approved")

    def _run(self, proposal: Screening, basis: Basis) -> None:
        chunk: Chunk = proposal.chunk
        if proposal.blocked:
            self._episode.forfeit(chunk.steps)
            return
        receipt = self._episode.execute(chunk, basis)
        if (fault := self._hooks.after(receipt, self.arbiter.stage)) and self._has_teacher:
            self._fault(fault)
        if chunk.done and not receipt.refusal and not self._has_teacher:
            raise EpisodeOver("finished", claimed=True)

    def _fault(self, description: str) -> None:
        if self._ladder.open(description, self._episode.spent_steps):
            self._episode.emit(Recovery("correct", self._ladder.fault))

    def _escalate(self) -> None:
        episode, ladder = self._episode, self._ladder
        episode.check_steps()
        if (rung := ladder.escalate(episode.spent_steps)) is None:
            return
        episode.emit(Recovery(rung, ladder.fault))
        if rung == "exhausted":
            raise EpisodeOver("recovery_exhausted")
        episode.brake()
        checkpoint = ladder.checkpoints[-1] if rung == "retry" else self._reviews.pick(self._propose().chunk)
        episode.move(way_back(episode.setpoint.tool, checkpoint), "correction", "corrected")
