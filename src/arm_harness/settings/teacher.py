"""Settings under `teacher.`."""

import math
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from arm_harness.observation import IMAGE_PX
from arm_harness.settings.addresses import VariableName, check_address
from arm_harness.settings.files import Section, UserPath

_HOSTED_MODEL = {"max_output_tokens": 25_000, "timeout_s": 180.0}
"""Not for a local server, which may refuse a cap that is larger than its context."""
_PROVIDER_DEFAULTS: dict[str, dict[str, float]] = {
    "openai": _HOSTED_MODEL,
    "anthropic": _HOSTED_MODEL,
    "human": {"timeout_s": 600.0},
}


class TeacherSettings(Section):
    provider: Literal["builtin", "openai", "anthropic", "openai-compatible", "python", "human"] = "builtin"
    """Who reviews. `builtin` is rule-based vision; `python` is your own object; `human` is you."""
    model: str = ""
    """The provider's model name or, for `python`, `file.py:name`."""
    base_url: str = ""
    """The server's address, where it is not the provider's own."""
    api_key_env: VariableName = ""
    """The environment variable with the key. By default the provider's usual one, for its own host only."""
    guidance: str = Field("", max_length=8000)
    """Your own text, added to the stable part of the prompt."""
    structured_output: bool = True
    """Have the server enforce the reply's schema. Turn it off for a server that refuses to."""
    max_output_tokens: int = Field(4096, ge=16, le=128_000)
    """Cap on one reply, reasoning included; 25,000 for `openai` and `anthropic`. A cut-off reply fails."""
    reasoning_effort: str = Field("", pattern=r"^[a-z]{0,16}$")
    """Passed to a model that has such a setting, such as `low`. By default the model's own."""
    prices: UserPath = ""
    """Your own price table, which adds to the shipped one."""
    timeout_s: float = Field(60.0, gt=0, le=3600)
    """One deadline for a call and its retries; 180 for `openai` and `anthropic`, and 600 for `human`."""
    image_px: int = Field(224, ge=64, le=2048)
    """The longer side of each image sent. Larger is sharper, if the camera has the pixels, and dearer."""
    cameras: tuple[str, ...] = ()
    """The cameras whose images are sent. By default all of them."""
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
    latency_s: float = Field(7.01, ge=0, le=86_400)
    """The modelled time of a call in lockstep, a published median. Nothing sleeps for it."""
    error_rate: float = Field(0.0, ge=0, le=1)
    """The share of the built-in teacher's verdicts that are made wrong on purpose, for benchmarks."""
    error_m: float = Field(0.0, ge=0, le=0.05)
    """How far off the teacher's positions are, or 0 to measure it. The built-in one is made this inexact."""
    correction_steps: int = Field(60, ge=1, le=1200)
    """A correction is cut off after this many steps, and the teacher is told so."""

    @model_validator(mode="before")
    @classmethod
    def _with_provider_defaults(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return _PROVIDER_DEFAULTS.get(str(given.get("provider")), {}) | given
        return given

    @field_validator("base_url")
    @classmethod
    def _web_address(cls, text: str) -> str:
        return check_address(text, ("http", "https"), "http://localhost:8000/v1")

    @model_validator(mode="after")
    def _provider_is_complete(self) -> "TeacherSettings":
        uses_no_model = self.provider in ("builtin", "human")
        if not uses_no_model and not self.model:
            raise ValueError(f"provider {self.provider} needs teacher.model")
        # Otherwise rules would review while their user believes that a model does.
        if uses_no_model and (self.model or self.base_url):
            raise ValueError(f"the {self.provider} teacher uses no model or base_url; set teacher.provider")
        if self.provider == "openai-compatible" and not self.base_url:
            raise ValueError("provider openai-compatible needs teacher.base_url")
        return self

    @property
    def is_language_model(self) -> bool:
        return self.provider in ("openai", "anthropic", "openai-compatible")

    @property
    def oversampling(self) -> int:
        """How many times finer our simulator renders. It is odd, so each block of pixels has a middle one."""
        factor = math.ceil(self.image_px / IMAGE_PX)
        return factor if factor % 2 else factor + 1

    @property
    def rendered_px(self) -> int:
        return self.oversampling * IMAGE_PX
