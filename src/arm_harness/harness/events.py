"""What an episode reports as it runs. Evidence, ROS topics and progress lines are all listeners.

The order for a chunk is Observation, Proposal, Decision, then for a review Braked, Observation, Proposal,
Request and Answer, then Command and Receipt. The Commands and Brakeds alone reproduce the motion.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from arm_harness.control.chunk import Chunk, Receipt
from arm_harness.observation import Observation
from arm_harness.teacher.contract import Answer
from arm_harness.teacher.request import Request

Basis: TypeAlias = Literal["released", "approved", "corrected", "reused", "driven", "hooked"]
Grade: TypeAlias = Literal["", "solved", "failed", "unsure"]

BLAME = "blame_thousandths"
"""The tally of a scored episode that has the chance that an unreviewed chunk lost it."""


@dataclass(frozen=True)
class Count:
    name: str
    count: int


@dataclass(frozen=True)
class Reading:
    """A guard's value at a reuse."""

    signal: str
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Started:
    """`failures_m` has x, y, z of each remembered failure, one after the other."""

    task: str
    seed: int
    failures_m: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class Proposal:
    chunk: Chunk


@dataclass(frozen=True)
class Decision:
    """What the gates made of a fresh proposal, before any call.

    `reasons` lists the gates that fired, most pressing first. `stage` is the arbiter's own match, empty
    when unfamiliar. `would_skip` says whether the learned gates would have released it, in any mode.
    `risk` is the fitted chance of a refusal, once there is a fit. `explanation` says it all in words.
    """

    chunk_id: int
    route: Literal["release", "review", "background", "reuse", "block"]
    reasons: tuple[str, ...]
    stage: str
    trust: float
    gap: int
    would_skip: bool
    decide_s: float
    risk: float | None = None
    explanation: str = ""


@dataclass(frozen=True, eq=False)
class Command:
    """A chunk goes to the controller, and why it may. `cut_steps` of its motion's end will not run."""

    chunk: Chunk
    basis: Basis
    cut_steps: int = 0


@dataclass(frozen=True, eq=False)
class Braked:
    receipt: Receipt


@dataclass(frozen=True)
class Shadow:
    """What the teacher would have said of a skipped chunk. It has no effect on the run."""

    chunk_id: int
    stage: str
    refused: bool
    evidence: str


@dataclass(frozen=True)
class Reuse:
    """A graph node answered instead of a review that was due for `replaced`."""

    chunk_id: int
    node: str
    origin: Literal["teacher", "learned"]
    replaced: str
    readings: tuple[Reading, ...]


@dataclass(frozen=True)
class Recovery:
    """The recovery moved to another rung."""

    rung: Literal["correct", "retry", "earlier", "exhausted", "cleared"]
    fault: str


@dataclass(frozen=True)
class Intervention:
    """A hook hinted, blocked, rewrote, forced, started a recovery, or failed.

    The hook "program" is a program, whose effects are began, printed, failed, finished and gave_up.
    """

    chunk_id: int
    hook: str
    effect: str
    detail: str


@dataclass(frozen=True)
class Result:
    """The last event. `success` is measured, or None if unscored; `claimed` is what a model said.

    `longest_unseen_steps` is the most steps that ran between two looks of the teacher. `refusal` names the
    bound that the limit gate's refusals broke most often. `detail` is the world's reason for a failure.
    `change` says how the arbiter found the world to have changed, if it did.
    """

    task: str
    seed: int
    success: bool | None
    claimed: bool
    end_reason: str
    error: str
    chunks: int
    steps: int
    steps_by_source: tuple[Count, ...]
    teacher_calls: int
    tokens: int
    tokens_estimated: bool
    cost_usd: float
    reviews: tuple[Count, ...]
    tallies: tuple[Count, ...]
    robot_time_s: float
    wall_s: float
    irreversible: tuple[str, ...]
    disturbance: str
    trajectory_sha256: str
    dir: str = ""
    longest_unseen_steps: int = 0
    refusal: str = ""
    detail: str = ""
    change: str = ""
    episode_id: str = ""
    """A served client's own name for the episode. Only by this are two served episodes known to be alike."""
    priced: bool = True
    """False if the teacher has no known price, so that `cost_usd` says nothing. In JSON that is then null."""
    shadow_calls: int = 0
    shadow_tokens: int = 0
    shadow_cost_usd: float = 0.0
    """What --shadow added. `teacher_calls` and `tokens` leave it out, but `cost_usd` is the whole bill."""
    priced_as: str = ""
    """For the built-in teacher, which costs nothing: the model at whose price `cost_usd` is an estimate."""
    teacher_grade: Grade = ""
    """The teacher's opinion of an unscored episode. `success` stays None."""

    @property
    def is_breakdown(self) -> bool:
        """Whether a part failed. A student that is stuck at a limit has only failed the task."""
        return bool(self.error) and self.end_reason != "chunks_refused"

    def as_json(self) -> dict[str, object]:
        """The object that --json prints. Tallies, such as `missed_faults`, become keys of their own."""
        fields: dict[str, object] = dict(vars(self))
        del fields["tallies"], fields["priced"]
        if not self.priced:
            fields["cost_usd"] = fields["shadow_cost_usd"] = None
        fields["steps_by_source"] = {each.name: each.count for each in self.steps_by_source}
        fields["reviews"] = {each.name: each.count for each in self.reviews}
        return fields | {each.name: each.count for each in self.tallies}


Event: TypeAlias = (
    Started
    | Observation
    | Proposal
    | Decision
    | Request
    | Answer
    | Command
    | Receipt
    | Braked
    | Shadow
    | Reuse
    | Recovery
    | Intervention
    | Result
)
Listener: TypeAlias = Callable[[Event], None]


def topic_of(cls: type) -> str:
    """Where the arbiter node publishes these events, and where a recording has them."""
    return f"arbiter/{cls.__name__.lower()}"
