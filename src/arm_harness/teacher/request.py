"""Everything a teacher is told. The prompt is a rendering of this, and no teacher gets more."""

from dataclasses import dataclass
from typing import Literal

from arm_harness.brief import Brief
from arm_harness.control.chunk import Chunk, Receipt
from arm_harness.observation import ArmState, CameraImage, Observation

SHADOW_IDS = 1_000_000
"""The requests of --shadow count from here, so that the real ones keep their ids."""
ASKED_AGAIN = "This proposal will not run. Work out your correction afresh"
"""How the note begins with which a question is repeated, to measure the teacher's error."""
GRADING = (
    "The episode is over and nothing more will run. Grade it: answer finish, with fits_goal true if the task "
    "is done and false if it is not, or answer unsure. The proposal is the policy's last, and the pictures "
    "may be from just before it ran."
)
"""The note with which a request asks for a grade."""
NOTED = "your note"
"""The key of a workspace entry that the teacher wrote in this episode."""


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """A moment that the teacher verified, to which the arms can move back."""

    id: int
    stage: str
    arms: tuple[ArmState, ...]


@dataclass(frozen=True)
class Hint:
    """Advice from a patch.

    "note" is text alone. "avoid" has a box: x, y, z low, then x, y, z high. "offset" has the x, y, z by
    which the student tends to miss. "caution" asks for a stricter review.
    """

    kind: Literal["note", "avoid", "offset", "caution"]
    text: str = ""
    values_m: tuple[float, ...] = ()


@dataclass(frozen=True)
class Entry:
    """One line of the workspace: a fact in Belief, a subgoal in Progress, or a recalled Experience."""

    part: Literal["belief", "progress", "experience"]
    key: str
    text: str
    position_m: tuple[float, ...] = ()
    age_s: float = 0.0


@dataclass(frozen=True, eq=False)
class Request:
    """One call. With a `proposal` it is a review; without, the teacher drives.

    Images have the size at which they are sent. `before` shows the scene before the `last` chunk ran.
    `accepts` lists the reply kinds that are valid now, and `workspace_ops` the operations on offer.
    `fault` describes the one being recovered from. With `checkpoints`, the verdict should pick one.
    `failures` is a bounded memory from earlier episodes. `turns` is a bounded list of this episode's latest
    moves and their results, oldest first; a program's error is there, with its line. `decisions` lists those
    that a verdict may take. A correction is cut off after `correction_steps`. `error_m` is how far off this
    teacher's own estimates of position are taken to be. Where a camera has more pixels than are sent,
    `close_ups` has the parts of its picture that are around the tools, cut before it was made smaller.
    In a run with a budget, `max_cost_usd` is what this call may spend, retries included.
    """

    id: int
    brief: Brief
    observation: Observation
    accepts: tuple[str, ...] = ("verdict",)
    proposal: Chunk | None = None
    last: Receipt | None = None
    before: tuple[CameraImage, ...] = ()
    stage_names: tuple[str, ...] = ()
    fault: str = ""
    checkpoints: tuple[Checkpoint, ...] = ()
    failures: tuple[str, ...] = ()
    hints: tuple[Hint, ...] = ()
    turns: tuple[str, ...] = ()
    workspace_ops: tuple[str, ...] = ()
    workspace: tuple[Entry, ...] = ()
    decisions: tuple[str, ...] = ("approve", "approve_prefix", "correct", "finish")
    correction_steps: int = 60
    error_m: float = 0.0
    close_ups: tuple[CameraImage, ...] = ()
    max_cost_usd: float | None = None
