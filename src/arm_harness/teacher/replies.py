"""What a teacher can answer: a tagged union of replies."""

from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

from arm_harness.control.primitives import Motion, Primitive

Signal: TypeAlias = Literal[
    "width_m",
    "tool_x_m",
    "tool_y_m",
    "tool_z_m",
    "tracking_error_m",
    "end_x_m",
    "end_y_m",
    "end_z_m",
    "end_yaw_rad",
    "end_width_m",
]
"""What a guard can read: the measured state, the last receipt, and (`end_`) the proposal's last waypoint."""

Choice: TypeAlias = Literal[
    "approve", "approve_prefix", "correct", "finish", "resample", "reword", "wait", "unsure"
]


@dataclass(frozen=True)
class Pixel:
    """A place in one of a request's pictures: `u` to the right and `v` down, from the top left."""

    camera: str
    u: float
    v: float


@dataclass(frozen=True)
class Verdict:
    """One review, which judges the last executed chunk and the next proposal.

    `contact` marks a moment of contact or alignment. `prefix_steps` goes with "approve_prefix" and
    `correction` with "correct". `checkpoint` is the id of the one picked when the request offers some.
    In a foreign world a correction may instead be `correction_rows`, in that world's own actions.
    "resample" has the student propose again, and "reword" does so with a new `instruction`. "wait" holds
    still for a moment, and "unsure" says that the teacher cannot tell. The proposal runs after none of them.
    `pointed` has the pixels from which the correction was measured.
    """

    kind: ClassVar[str] = "verdict"
    stage: str
    contact: bool
    last_outcome: Literal["ok", "error", "unknown"]
    fits_goal: bool
    evidence: str
    decision: Choice
    prefix_steps: int = 0
    correction: tuple[Motion, ...] = ()
    checkpoint: int | None = None
    instruction: str = ""
    correction_rows: tuple[tuple[float, ...], ...] = ()
    pointed: tuple[Pixel, ...] = ()

    @property
    def refuses(self) -> bool:
        """Whether the proposal, run whole, would have been a fault."""
        return self.objects or self.last_outcome == "error"

    @property
    def objects(self) -> bool:
        """Whether it finds fault with the proposal itself."""
        return self.decision in ("approve_prefix", "correct", "resample", "reword")


@dataclass(frozen=True)
class Primitives:
    """A move by a model that drives the arm itself."""

    kind: ClassVar[str] = "primitives"
    primitives: tuple[Primitive, ...]
    evidence: str = ""


@dataclass(frozen=True)
class ProgramReply:
    """A short program over the primitives."""

    kind: ClassVar[str] = "program"
    source: str
    evidence: str = ""


@dataclass(frozen=True)
class Guard:
    """True when `low <= signal <= high`, and unknown when the signal cannot be read."""

    signal: Signal
    low: float
    high: float


@dataclass(frozen=True)
class Node:
    """A decision made ahead of time. It is eligible when the nodes in `after` have run and its guards hold.

    With no `action` it releases the student's proposal, and may do so again. With one, it runs once.
    """

    name: str
    guards: tuple[Guard, ...]
    action: tuple[Motion, ...] = ()
    after: tuple[str, ...] = ()


@dataclass(frozen=True)
class Graph:
    """A verdict, with what to do for the rest of its stage."""

    kind: ClassVar[str] = "graph"
    verdict: Verdict
    nodes: tuple[Node, ...]


@dataclass(frozen=True)
class WorkspaceOp:
    """A use of the workspace, which costs a call. The teacher is then asked again.

    "track" stores a fact `text` about `key`, at `position_m` if given. "commit" sets subgoal `key` to the
    status `text`. "recall" looks `text` up in Experience. "note" proposes `text` for its section `key`.
    """

    kind: ClassVar[str] = "workspace"
    op: Literal["track", "commit", "recall", "note"]
    key: str
    text: str
    position_m: tuple[float, ...] = ()


Reply: TypeAlias = Verdict | Primitives | ProgramReply | Graph | WorkspaceOp
