"""Settings under `student.`."""

from typing import Literal

from pydantic import Field

from arm_harness.settings.files import Section


class StudentSettings(Section):
    backend: Literal["builtin", "onnx", "openpi", "python"] = "builtin"
    """What proposes chunks. `builtin` is the task's own trained network."""
    path: str = ""
    """Other weights for `builtin`, the file for `onnx`, or `file.py:name` for `python`."""
    url: str = ""
    """The openpi server, such as `ws://localhost:8000`."""
    profile: str = ""
    """A shipped student profile or your own file."""
    timeout_s: float = Field(10.0, gt=0, le=600)
    """The deadline for one proposal."""
    chunk_steps: int | None = Field(None, ge=3, le=100)
    """Run only this many steps of each proposal. By default all of them."""
