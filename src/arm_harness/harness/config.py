"""What the episode loop is told about a run: plain values, and its own sections of the settings."""

from dataclasses import dataclass

from arm_harness.brief import Brief
from arm_harness.harness.budget import Budget
from arm_harness.harness.plant import ActionShaper, Generator
from arm_harness.settings.reuse import ReuseSettings
from arm_harness.settings.review import RecoverySettings, ReviewMode
from arm_harness.settings.teacher import TeacherSettings


@dataclass(frozen=True, kw_only=True)
class LoopConfig:
    """`decisions` are those that a verdict may take. `step_s` is how long one step of the world lasts."""

    brief: Brief
    generator: Generator
    shaper: ActionShaper | None = None
    decisions: tuple[str, ...]
    max_steps: int
    max_calls: int
    budget: Budget
    rows_run: int | None = None
    """Set for a world that is sent each chunk whole, and runs only this many of its rows."""
    step_s: float
    lockstep: bool
    oversampling: int
    """How many times finer the arm's pictures are than the student is to see. Only the teacher gets those."""
    mode: ReviewMode
    shadow: bool
    background: bool
    reuse_at_contact: bool
    teacher: TeacherSettings
    recovery: RecoverySettings
    reuse: ReuseSettings
