"""Settings under `doors.`, for a model or a program that drives the arm itself."""

from pydantic import Field

from arm_harness.settings.files import Section


class DriveSettings(Section):
    max_calls: int = Field(24, ge=1, le=100_000)
    """Cap on an episode's calls while the model drives. The task's budgets also hold."""
    cpu_s: float = Field(1.0, ge=0.01, le=60)
    """Cap on one program's CPU time, which leaves out the time that its moves take."""
    memory_mb: int = Field(32, ge=4, le=1024)
    """Cap on one program's memory."""
