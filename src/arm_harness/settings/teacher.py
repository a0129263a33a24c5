"""Settings under `teacher.`."""

from typing import Literal

from pydantic import Field

from arm_harness.settings.files import Section


class TeacherSettings(Section):
    provider: Literal["builtin", "openai", "anthropic", "openai-compatible", "python"] = "builtin"
    """Who reviews. `builtin` is rule-based vision; `python` is your own object."""
    model: str = ""
    """The provider's model name or, for `python`, `file.py:name`."""
    base_url: str = ""
    """The server's address, where it is not the provider's own."""
    timeout_s: float = Field(60.0, gt=0, le=3600)
    """One deadline for a call and its retries."""
    image_px: int = Field(224, ge=64, le=2048)
    """The longer side of each image sent. Smaller is cheaper and less exact."""
    cameras: tuple[Literal["front", "side", "wrist"], ...] = Field(("front", "side", "wrist"), min_length=1)
    """The cameras whose images are sent."""
    before_images: bool = True
    """Also send the images from before the last chunk."""
    history: int = Field(4, ge=0, le=32)
    """How many remembered failures, and how many recent turns, a request lists."""
    max_calls: int | None = Field(None, ge=0)
    """Cap on an episode's calls. By default the task's own budget."""
    max_tokens: int | None = Field(None, ge=0)
    """Cap on an episode's tokens."""
    max_cost_usd: float | None = Field(None, ge=0)
    """Cap on an episode's cost."""
    latency_s: float = Field(7.01, ge=0)
    """The modelled time of a call in lockstep, a published median. Nothing sleeps for it."""
    error_rate: float = Field(0.0, ge=0, le=1)
    """The share of the built-in teacher's verdicts that are made wrong on purpose, for benchmarks."""
