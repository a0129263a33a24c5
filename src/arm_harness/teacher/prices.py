"""What tokens cost. The shipped table is config/prices.yaml, and the user's own adds to it."""

import re
from functools import cache
from pathlib import Path

from pydantic import Field, NonNegativeFloat

from arm_harness.errors import BadInput
from arm_harness.settings.files import Section, load_model
from arm_harness.settings.teacher import TeacherSettings
from arm_harness.teacher.contract import Usage
from arm_harness.util.resources import shipped

PRICED_AS = "claude-sonnet-5-5"
"""The built-in teacher costs nothing. Its estimated tokens get this model's price, to rehearse a budget."""
_SNAPSHOT_DATE = re.compile(r"-\d{4}-?\d\d-?\d\d$")


class Price(Section):
    """US dollars for a million tokens. `cached` and `written` default to `input`."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached: NonNegativeFloat | None = None
    written: NonNegativeFloat | None = None

    def cost_usd(self, usage: Usage) -> float:
        cached, written = (self.input if each is None else each for each in (self.cached, self.written))
        inputs = usage.uncached * self.input + usage.cached * cached + usage.written * written
        return (inputs + usage.output * self.output) / 1e6

    def most_usd(self, usage: Usage) -> float:
        """If every input token is of the dearest kind."""
        dearest = max(self.input, self.cached or 0.0, self.written or 0.0)
        return ((usage.tokens - usage.output) * dearest + usage.output * self.output) / 1e6


class PriceTable(Section):
    version: int = Field(1, ge=1, le=1)
    models: dict[str, Price] = Field(default_factory=dict)


def find_price(settings: TeacherSettings) -> Price | None:
    """None for a model that is in no table. A cap on its cost is refused, since it would never hold."""
    if settings.provider == "human":
        return Price(input=0, output=0)
    model = PRICED_AS if settings.provider == "builtin" else settings.model
    own = load_model(PriceTable, Path(settings.prices)).models if settings.prices else {}
    for models in (own, _shipped_prices()):
        for name in (model, _SNAPSHOT_DATE.sub("", model)):
            if name in models:
                return models[name]
    if settings.max_cost_usd is not None and settings.is_language_model:
        raise BadInput(
            f"teacher.max_cost_usd needs a price for {settings.model!r}; list it in a file, teacher.prices"
        )
    return None


def check_budget(settings: TeacherSettings, limit_usd: float | None) -> None:
    if limit_usd is not None and find_price(settings) is None:
        raise BadInput(f"a budget needs a price for {settings.model!r}; list it in a file, teacher.prices")


@cache
def _shipped_prices() -> dict[str, Price]:
    return load_model(PriceTable, shipped("config", "prices.yaml")).models
