"""Settings under `workspace.`, which is all that a teacher remembers."""

from pydantic import Field

from arm_harness.settings.files import Section, UserPath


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
