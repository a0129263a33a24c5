"""Settings under `evolve.`, for the search for patches and settings."""

from typing import Literal

from pydantic import Field, model_validator

from arm_harness.settings.addresses import VariableName
from arm_harness.settings.files import Section, UserPath, validate
from arm_harness.settings.teacher import TeacherSettings


class EngineerSettings(Section):
    provider: Literal["builtin", "openai", "anthropic", "openai-compatible"] = "builtin"
    """Who writes candidates. `builtin` is a small learned policy over a grammar of rules."""
    weights: UserPath = ""
    """For `builtin`: your own trained weights, or `uniform`. By default the shipped ones."""
    model: str = ""
    """The provider's model name."""
    base_url: str = ""
    """The server's address, where it is not the provider's own."""
    api_key_env: VariableName = ""
    """The environment variable with the key. By default the provider's usual one."""
    prices: UserPath = ""
    """Your own price table, which adds to the shipped one."""
    timeout_s: float = Field(300.0, gt=0, le=3600)
    """One deadline for a call and its retries."""
    max_output_tokens: int = Field(16_000, ge=16, le=128_000)
    """Cap on one reply, which holds all of a turn's candidates."""

    @model_validator(mode="after")
    def _provider_is_complete(self) -> "EngineerSettings":
        if self.provider != "builtin" and not self.model:
            raise ValueError(f"provider {self.provider} needs evolve.engineer.model")
        if self.provider == "builtin" and (self.model or self.base_url):
            raise ValueError("the built-in engineer uses no model or base_url; set evolve.engineer.provider")
        if self.provider == "openai-compatible" and not self.base_url:
            raise ValueError("provider openai-compatible needs evolve.engineer.base_url")
        return self

    def connection(self) -> TeacherSettings:
        return validate(TeacherSettings, self.model_dump(exclude={"weights"}), {}, "evolve.engineer")


class EvolveSettings(Section):
    rounds: int = Field(3, ge=0, le=1000)
    """Each round has one turn for each entry of `search`, and a turn keeps at most one candidate."""
    search: tuple[Literal["patch", "settings"], ...] = Field(
        ("patch", "settings"), min_length=1, max_length=8
    )
    """What to search. With no teacher there are no settings to refine."""
    candidates: int = Field(12, ge=1, le=256)
    """How many candidates a turn asks for."""
    validation_seed: int = Field(5000, ge=0, lt=2**30)
    """The first of the seeds that select."""
    validation_episodes: int = Field(40, ge=1, le=100_000)
    """How many seeds select. Fewer let more luck through."""
    test_seed: int = Field(20_000, ge=0, lt=2**30)
    """The first of the seeds that are only reported."""
    test_episodes: int = Field(40, ge=0, le=100_000)
    """How many seeds are reported."""
    learning_episodes: int = Field(30, ge=1, le=10_000)
    """Where reviews depend on experience, each finalist learns its own from this many seeds, from 0 up."""
    cost: Literal["tokens", "calls"] = "tokens"
    """What to save at equal success."""
    cost_weight: float = Field(0.5, ge=0, le=10)
    """An episode's reward is its success, less this times its cost over the unpatched mean cost."""
    min_gain: float = Field(0.03, gt=0, le=10)
    """The least gain in mean reward on validation seeds that is kept."""
    engineer: EngineerSettings = EngineerSettings()
