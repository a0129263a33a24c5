"""Settings for a model or a program that drives the arm: its caps under `doors.`, and its `workspace.`."""

from pydantic import Field

from arm_harness.settings.files import Section, UserPath


class DriveSettings(Section):
    max_calls: int = Field(24, ge=1, le=100_000)
    """Cap on an episode's calls while the model drives. The task's budgets also hold."""
    cpu_s: float = Field(1.0, ge=0.01, le=60)
    """Cap on one program's CPU time, which leaves out the time that its moves take."""
    memory_mb: int = Field(32, ge=4, le=1024)
    """Cap on one program's memory."""


class WorkspaceSettings(Section):
    belief: bool = True
    """Offer `track`, and show the facts tracked in this episode."""
    progress: bool = True
    """Offer `commit`, and show this episode's subgoals."""
    experience: bool = True
    """Offer `recall` and `note`, which carry lessons between episodes."""
    batch_episodes: int = Field(10, ge=1, le=1000)
    """Experience is fixed for this many episodes, and then takes in their notes and outcomes."""
    max_lessons: int = Field(32, ge=1, le=1000)
    """Cap on each task's lessons, and on the general ones."""
    policy: UserPath = ""
    """A file from `train --policy workspace`, which then decides when the built-in teacher uses it."""
