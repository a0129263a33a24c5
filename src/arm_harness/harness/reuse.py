"""Whether a decision graph may answer a review that is due, and which node does."""

from arm_harness.arbiter.advice import Advice
from arm_harness.arbiter.episode import Episode
from arm_harness.arbiter.stage_names import known_name
from arm_harness.control.chunk import Chunk
from arm_harness.control.primitives import Grip
from arm_harness.harness.episode import RunningEpisode
from arm_harness.harness.guards import Choice, TeacherGraph, read_signals
from arm_harness.harness.learned_nodes import LearnedGraph, learned_nodes
from arm_harness.teacher.replies import Graph

ANSWERABLE = frozenset({"contact", "stage_entry", "near_failure", "routine"})
"""Every other reason, such as an open fault or the step cap, reaches the teacher."""
CORRECTABLE = ANSWERABLE | {"likely_fault", "unfamiliar"}
"""A likely fault is often unlike all approved chunks. A proven correction's guards say if it knows it."""
ACTION_CHUNKS = 2
"""A node's own motion is cut to this many chunks, as a correction is."""
GRAPH_STEPS = 60
"""A teacher's graph serves for this many steps."""


class Graphs:
    """The teacher's graph for the present stage if it left one, and otherwise the learned nodes."""

    def __init__(self, episode: RunningEpisode, arbiter: Episode) -> None:
        self._episode, self._arbiter = episode, arbiter
        config, experience = episode.config, arbiter.experience
        self._enabled = (
            config.reuse.enabled
            and config.mode.name == "learned"
            and config.generator.action_space.tool_path
            and len(config.generator.action_space.arms) == 1  # A node's guards and moves are of one tool.
            and experience.episodes > 0
        )
        self._learned = LearnedGraph(
            learned_nodes(experience, config.reuse) if self._enabled else (), config.reuse
        )
        self._teachers: TeacherGraph | None = None
        self._given_at_step = 0

    def wanted(self, decision: Advice) -> bool:
        """Whether to offer a graph reply. It costs tokens, so only where learned nodes serve least."""
        return (
            self._enabled and decision.gap > 1 and decision.contact == self._episode.config.reuse_at_contact
        )

    def adopt(self, graph: Graph | None) -> None:
        """Each holding review ends the teacher's last graph, and may leave another."""
        self._teachers = TeacherGraph(graph) if graph and graph.nodes else None
        self._given_at_step = self._episode.steps

    def choose(self, decision: Advice, proposal: Chunk, reasons: tuple[str, ...]) -> Choice | None:
        stale = self._episode.steps + proposal.steps - self._given_at_step > GRAPH_STEPS
        if self._teachers and (stale or decision.match.nearest != self._stage_of(self._teachers)):
            self._teachers = None
        if not (self._enabled and reasons):
            return None
        choice = None
        if "likely_fault" in reasons and CORRECTABLE.issuperset(reasons):
            choice = self._learned_choice(decision, only_corrections=True)
        elif ANSWERABLE.issuperset(reasons) and decision.gap > 1:
            # Beside a remembered failure, only its remedy is reused.
            choice = (
                self._teachers_choice(proposal)
                if self._teachers
                else self._learned_choice(decision, only_corrections="near_failure" in reasons)
            )
        return choice if choice and self._may_run(choice, decision, proposal) else None

    def ran(self, choice: Choice) -> None:
        if self._teachers and choice.origin == "teacher":
            self._teachers.ran(choice)

    def retire(self, choice: Choice) -> None:
        """An audit of this reuse failed."""
        self._episode.tallies["retired_nodes"] += 1
        self._teachers = None
        if choice.origin == "learned":
            self._learned.retire(choice.node)
            self._arbiter.retire(choice.node)

    def _stage_of(self, graph: TeacherGraph) -> str | None:
        return known_name(graph.stage, self._arbiter.stage_names)

    def _teachers_choice(self, proposal: Chunk) -> Choice | None:
        assert self._teachers is not None
        return self._teachers.choose(read_signals(self._episode.observation, self._episode.last, proposal))

    def _learned_choice(self, decision: Advice, *, only_corrections: bool) -> Choice | None:
        episode = self._episode
        choice = self._learned.choose(
            decision.situation,
            decision.match,
            contact=decision.contact,
            tracking_m=episode.last.tracking_error_m if episode.last else 0.0,
            tool=episode.setpoint.arm.tool,
        )
        return choice if choice and (choice.action or not only_corrections) else None

    def _may_run(self, choice: Choice, decision: Advice, proposal: Chunk) -> bool:
        config = self._episode.config
        if decision.contact or any(isinstance(motion, Grip) for motion in choice.action):
            trusted = choice.origin == "teacher" or decision.trust >= config.reuse.contact_trust
            if not (config.reuse_at_contact and trusted):
                return False
        return self._arbiter.allows_unseen(
            ACTION_CHUNKS * proposal.steps if choice.action else proposal.steps
        )
