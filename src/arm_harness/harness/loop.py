"""The episode loop: the student proposes, the gates decide, a graph or the teacher answers, the arm moves."""

from dataclasses import replace

from arm_harness.arbiter.episode import Arbiter
from arm_harness.arbiter.experience import Experience, Lessons
from arm_harness.core.chunk import Chunk
from arm_harness.core.events import Basis, Recovery, Reuse
from arm_harness.core.primitives import Motion
from arm_harness.harness.background import Background
from arm_harness.harness.calls import EpisodeOver
from arm_harness.harness.episode import Episode
from arm_harness.harness.hooks import Hooks, Screening
from arm_harness.harness.recovery import Ladder, way_back
from arm_harness.harness.reuse import Graphs
from arm_harness.harness.reviews import Reviews
from arm_harness.harness.routing import Route, route

CORRECTION_CHUNKS = 2


class Supervisor:
    """The command source that runs the student under review."""

    def __init__(self, episode: Episode, experience: Experience, lessons: Lessons, hooks: Hooks) -> None:
        self._episode, self._hooks = episode, hooks
        self._has_teacher = episode.settings.mode.name != "never"
        self._arbiter = Arbiter(episode.settings, experience, lessons, episode.seed)
        self._ladder = Ladder(episode.settings.recovery)
        self._graphs = Graphs(episode, experience, lessons)
        self._background = Background(episode)
        self._reviews = Reviews(episode, experience, self._arbiter, self._ladder, self._graphs, hooks)

    def run(self) -> None:
        episode = self._episode
        # With no teacher, nothing depends on the gates unless somebody is watching them.
        while not (self._has_teacher or episode.listeners or episode.settings.shadow):
            self._run(self._propose(), "released")
            episode.check_steps()
        try:
            while True:
                self._step()
        except EpisodeOver:
            # A call that is under way has been paid for, so its answer still counts.
            self._hear_background(wait=True)
            raise

    def _step(self) -> None:
        self._hear_background(wait=False)
        self._escalate()
        now = self._route()
        if self._background.must_wait(now):
            self._hear_background(wait=True)
            now = self._route()
        if now.way == "background" and self._background.busy:
            now = replace(now, way="release", reasons=(), decision=replace(now.decision, route="release"))
        self._episode.emit(now.decision)
        self._arbiter.decided(now.assessment)
        if now.way == "review":
            self._review(now)
        elif now.way == "reuse":
            self._reuse(now)
        else:
            self._release(now)

    def _propose(self) -> Screening:
        self._hooks.hints(self._arbiter.stage, for_review=False)
        return self._hooks.screen(self._episode.propose(), self._arbiter.stage)

    def _route(self) -> Route:
        return route(self._episode, self._arbiter, self._graphs, self._propose(), self._ladder.fault)

    def _review(self, now: Route) -> None:
        episode = self._episode
        # An approval must be for the chunk that runs, so the student proposes again from rest.
        proposal = self._propose() if episode.brake() else now.proposal
        if now.choice and now.choice.action:
            proposal = Screening(self._as_chunk(now.choice.action, proposal.chunk))
        verdict, chunk = self._reviews.hold(now, proposal), proposal.chunk
        if verdict.decision == "finish":
            raise EpisodeOver("finished", claimed=verdict.fits_goal)
        if verdict.refuses:
            self._fault(verdict.evidence)
        elif verdict.last_outcome == "ok" and self._ladder.verified(verdict, episode.setpoint):
            episode.emit(Recovery("cleared", ""))
        if verdict.decision == "correct":
            episode.move(
                verdict.correction, "correction", "corrected", max(chunk.steps, 10), CORRECTION_CHUNKS
            )
        elif verdict.decision == "approve_prefix":
            self._run(replace(proposal, chunk=chunk.prefix(verdict.prefix_steps)), "approved")
        else:
            self._run(proposal, "approved")

    def _reuse(self, now: Route) -> None:
        episode, choice, chunk = self._episode, now.choice, now.proposal.chunk
        assert choice is not None
        episode.emit(Reuse(chunk.id, choice.node, choice.origin, now.reasons[0], choice.readings))
        episode.tallies["reuses"] += 1
        self._graphs.ran(choice)
        self._arbiter.answered(now.assessment.match.stage, chunk.steps)
        if choice.action:
            episode.brake()
            episode.observe()
            self._reviews.shadow(now, self._as_chunk(choice.action, chunk))
            episode.move(choice.action, "graph", "reused", chunk.steps, CORRECTION_CHUNKS)
        else:
            self._reviews.shadow(now, chunk)
            self._run(now.proposal, "reused")

    def _release(self, now: Route) -> None:
        chunk = now.proposal.chunk
        self._reviews.shadow(now, chunk)
        if now.way == "background":
            self._background.start(now, self._reviews.request(chunk))
            self._arbiter.answered(now.assessment.match.stage, chunk.steps)
        else:
            self._arbiter.released(chunk.steps)
        self._run(now.proposal, "released")

    def _run(self, proposal: Screening, basis: Basis) -> None:
        if proposal.blocked:
            self._episode.forfeit(proposal.chunk.steps)
            return
        receipt = self._episode.execute(proposal.chunk, basis)
        if (fault := self._hooks.after(receipt, self._arbiter.stage)) and self._has_teacher:
            self._fault(fault)
        # With a teacher, a chunk that ends the task is always reviewed, and its approval is the claim.
        if proposal.chunk.done and not receipt.refusal and not self._ladder.fault:
            raise EpisodeOver("finished", claimed=True)

    def _as_chunk(self, action: tuple[Motion, ...], like: Chunk) -> Chunk:
        """A node's action as one chunk, for the teacher to judge."""
        episode, start = self._episode, self._episode.setpoint
        path = episode.config.generator.from_motions(action, start, start.tool)
        steps = CORRECTION_CHUNKS * like.steps
        return path.chunk(0, steps, like.id, "graph", episode.observation.id, start.tick)

    def _hear_background(self, *, wait: bool) -> None:
        """Its correction, if any, was for a state that has passed, so only the bad news is used."""
        heard = self._background.collect(wait=wait)
        if heard and (verdict := self._reviews.heard(*heard)).refuses:
            self._episode.brake()
            self._fault(verdict.evidence)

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
