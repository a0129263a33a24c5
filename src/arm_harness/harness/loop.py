"""The episode loop: the student proposes, the arbiter decides, the teacher may review, the arm moves."""

from dataclasses import replace

from arm_harness.arbiter.episode import Episode
from arm_harness.control.chunk import Chunk
from arm_harness.control.primitives import Motion
from arm_harness.errors import EpisodeOver
from arm_harness.harness.background import Background
from arm_harness.harness.episode import RunningEpisode
from arm_harness.harness.events import Basis, Recovery, Reuse
from arm_harness.harness.hooks import Hooks, Screening
from arm_harness.harness.look_back import LookBack
from arm_harness.harness.recovery import Ladder, way_back
from arm_harness.harness.remedies import DETERMINISTIC, Remedies
from arm_harness.harness.reuse import ACTION_CHUNKS, Graphs
from arm_harness.harness.reviews import Reviews
from arm_harness.harness.routing import Route, Router
from arm_harness.teacher.replies import Verdict


class ReviewLoop:
    """The command source that runs the student under review."""

    def __init__(self, episode: RunningEpisode, arbiter: Episode, hooks: Hooks, look_back: LookBack) -> None:
        self._look_back = look_back
        self._episode, self._arbiter, self._hooks = episode, arbiter, hooks
        self._ladder = Ladder(episode.config.recovery, episode.config.generator.action_space.rows_a_tick)
        self._graphs = Graphs(episode, arbiter)
        self._router = Router(episode, arbiter, self._graphs)
        self._background = Background(episode)
        self._reviews = Reviews(episode, arbiter, ladder=self._ladder, graphs=self._graphs, hooks=hooks)
        self._remedies = Remedies(episode, arbiter, self._ladder)

    def run(self) -> None:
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
        route = self._router.route(self._propose())
        if self._remedies.repeats(route.proposal.chunk):
            self._reviews.last_remedy += f" {DETERMINISTIC}"
        if self._background.must_wait(route):
            was_moving = self._episode.setpoint.moving
            self._hear_background(wait=True)
            # A moving arm has braked meanwhile. One at rest has not changed, and its policy may keep state.
            route = self._router.route(self._propose() if was_moving else route.proposal)
        if route.way == "background" and self._background.busy:
            route = replace(route, way="release", reasons=())
        self._episode.emit(route.event)
        if route.way == "review":
            self._review(route)
        elif route.way == "reuse":
            self._reuse(route)
        else:
            self._release(route)

    def _propose(self) -> Screening:
        self._hooks.hints(self._arbiter.stage, for_review=False)
        return self._hooks.screen(self._episode.propose(), self._arbiter.stage)

    def _review(self, route: Route) -> None:
        route = self._from_rest(route)
        verdict, chunk = self._reviews.hold(route), route.proposal.chunk
        self._remedies.heard(verdict)
        if verdict.decision == "finish":
            raise EpisodeOver("finished", claimed=verdict.fits_goal)
        self._note(verdict)
        if verdict.decision == "wait":
            self._arbiter.look_again()
        if verdict.decision == "approve":
            self._run(route, chunk, "approved")
        elif verdict.decision == "approve_prefix":
            self._run(route, chunk.prefix(verdict.prefix_steps), "approved")
        else:
            self._reviews.last_remedy = self._remedies.apply(verdict, route.decision, chunk)

    def _from_rest(self, route: Route) -> Route:
        """An approval must be for the chunk that runs, so the student proposes again from rest."""
        if self._episode.brake():
            proposal = self._propose()
            fresh = self._router.decide(proposal.chunk)
            route = replace(route, proposal=proposal, decision=self._arbiter.replace(route.decision, fresh))
        if route.choice and route.choice.action:
            route = replace(
                route, proposal=Screening(self._as_chunk(route.choice.action, route.proposal.chunk))
            )
        return route

    def _reuse(self, route: Route) -> None:
        episode, choice, chunk = self._episode, route.choice, route.proposal.chunk
        assert choice is not None
        episode.emit(Reuse(chunk.id, choice.node, choice.origin, route.reasons[0], choice.readings))
        episode.tallies["reuses"] += 1
        self._graphs.ran(choice)
        if not choice.action:
            self._reviews.shadow(route, chunk)
            self._run(route, chunk, "reused")
            return
        path = episode.plan(choice.action)
        episode.observe()
        self._reviews.shadow(route, self._as_chunk(choice.action, chunk))
        steps = episode.follow(
            path, "graph", "reused", chunk_steps=chunk.steps, max_steps=ACTION_CHUNKS * chunk.steps
        )
        self._arbiter.moved(steps, instead_of=route.decision)

    def _release(self, route: Route) -> None:
        chunk = route.proposal.chunk
        self._reviews.shadow(route, chunk)
        if route.way == "background":
            self._background.start(route, self._reviews.request(chunk))
            self._arbiter.defer(route.decision)
        elif self._arbiter.looks_back:
            self._look_back.keep(route.decision, self._reviews.request(chunk, id=-1))
        self._run(route, chunk, "released")

    def _run(self, route: Route, chunk: Chunk, basis: Basis) -> None:
        episode, first_step = self._episode, self._episode.steps
        if route.proposal.blocked:
            episode.forfeit(chunk.steps)
            return
        try:
            receipt = episode.execute(chunk, basis)
        finally:
            steps = episode.steps - first_step
            if steps and chunk.source != "graph":
                self._arbiter.ran(route.decision, min(steps, episode.config.rows_run or steps))
            else:
                self._arbiter.moved(steps)
        fault = self._hooks.after(receipt, self._arbiter.stage)
        if fault and episode.config.mode.name != "never":
            self._fault(fault)
        # With a teacher, a chunk that ends the task is always reviewed, and its approval is the claim.
        if chunk.done and not receipt.refusal and not self._ladder.fault:
            raise EpisodeOver("finished", claimed=True)

    def _as_chunk(self, action: tuple[Motion, ...], like: Chunk) -> Chunk:
        """A node's action as one chunk, for the teacher to judge."""
        episode, start = self._episode, self._episode.setpoint
        path = episode.config.generator.from_motions(action, start, start.arms)
        return path[: ACTION_CHUNKS * like.steps].issued(like.id, "graph", episode.observation.id, start.tick)

    def _hear_background(self, *, wait: bool) -> None:
        """Its correction, if any, was for a state that has passed, so only the bad news is used."""
        heard = self._background.collect(wait=wait)
        if heard is None:
            return
        verdict = self._reviews.heard(*heard)
        if verdict.refuses or (verdict.decision != "approve" and not verdict.fits_goal):
            self._episode.brake()
            self._fault(verdict.evidence)

    def _note(self, verdict: Verdict) -> None:
        """A doubt opens a fault, as an objection does. Only an approval clears one."""
        cannot_wait = verdict.decision == "wait" and self._episode.config.generator.opaque
        if verdict.refuses or verdict.decision == "unsure" or cannot_wait:
            self._fault(verdict.evidence, went_wrong=verdict.last_outcome == "error")
            return
        all_well = verdict.decision == "approve" and not self._arbiter.has_open_fault
        if all_well and self._ladder.verified(verdict, self._episode.setpoint):
            self._episode.emit(Recovery("cleared", ""))

    def _fault(self, description: str, *, went_wrong: bool = True) -> None:
        (self._arbiter.open_fault if went_wrong else self._arbiter.doubted)()
        if self._ladder.open(description, self._episode.spent_steps):
            self._episode.emit(Recovery("correct", self._ladder.fault))

    def _escalate(self) -> None:
        episode, ladder = self._episode, self._ladder
        episode.check_steps()
        rung = ladder.escalate(episode.spent_steps)
        if rung is None:
            return
        episode.emit(Recovery(rung, ladder.fault))
        if rung == "exhausted":
            raise EpisodeOver("recovery_exhausted")
        episode.brake()
        checkpoint = ladder.checkpoints[-1] if rung == "retry" else self._reviews.pick(self._propose().chunk)
        path = episode.config.generator.to_poses(
            way_back(episode.setpoint.arms, checkpoint), episode.setpoint
        )
        self._arbiter.moved(episode.follow(path, "correction", "corrected"))
