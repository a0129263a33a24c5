"""Whether a decision graph may answer a review that is due, and which node does."""

from arm_harness.arbiter.episode import Assessment
from arm_harness.arbiter.experience import Experience, Lessons
from arm_harness.core.chunk import Chunk
from arm_harness.core.replies import Graph
from arm_harness.harness.episode import Episode
from arm_harness.harness.guards import Choice, TeacherGraph, read_signals
from arm_harness.harness.learned_nodes import LearnedGraph

ANSWERABLE = frozenset({"contact", "stage_entry", "near_failure", "step_cap", "routine"})
"""Every other reason, such as an unfamiliar state or an open fault, always reaches the teacher."""


class Graphs:
    """The teacher's graph for the present stage if it left one, and otherwise the learned nodes."""

    def __init__(self, episode: Episode, experience: Experience, lessons: Lessons) -> None:
        self._episode, self._lessons = episode, lessons
        settings = episode.settings
        self._enabled = settings.reuse.enabled and settings.mode.name == "learned" and experience.episodes > 0
        at_contact = settings.reuse.at_contact
        self._at_contact = not settings.hardware.enabled if at_contact is None else at_contact
        self._learned = LearnedGraph(experience if self._enabled else Experience(), settings.reuse)
        self._teachers: TeacherGraph | None = None
        self._given_at_step = 0

    def wanted(self, assessment: Assessment) -> bool:
        """Whether to offer a graph reply. It costs tokens, so only where learned nodes serve least."""
        return self._enabled and (assessment.contact if self._at_contact else not assessment.contact)

    def adopt(self, graph: Graph | None) -> None:
        """Each holding review ends the teacher's last graph, and may leave another."""
        self._teachers = TeacherGraph(graph) if graph and graph.nodes else None
        self._given_at_step = self._episode.steps

    def choose(self, assessment: Assessment, proposal: Chunk, reasons: tuple[str, ...]) -> Choice | None:
        episode, match = self._episode, assessment.match
        age_steps = episode.steps + proposal.steps - self._given_at_step
        stale = age_steps > episode.settings.gates.max_unreviewed_steps
        if self._teachers and (stale or match.nearest != self._teachers.stage):
            self._teachers = None
        if not (self._enabled and reasons and ANSWERABLE.issuperset(reasons)):
            return None
        if assessment.contact and not self._at_contact:
            return None
        signals = read_signals(episode.observation, episode.last, proposal)
        if self._teachers:
            return self._teachers.choose(signals)
        if assessment.contact and assessment.trust < episode.settings.reuse.contact_trust:
            return None
        tracking_m = episode.last.tracking_error_m if episode.last else 0.0
        choice = self._learned.choose(
            assessment.features, match, assessment.contact, tracking_m, episode.setpoint.tool
        )
        # Beside a remembered failure, only its remedy is reused.
        return choice if choice and (choice.action or "near_failure" not in reasons) else None

    def ran(self, choice: Choice) -> None:
        if self._teachers and choice.origin == "teacher":
            self._teachers.ran(choice)

    def retire(self, choice: Choice) -> None:
        """An audit of this reuse failed."""
        self._episode.tallies["retired_nodes"] += 1
        self._teachers = None
        if choice.origin == "learned":
            self._learned.retire(choice.node)
            self._lessons.retired.append(choice.node)
