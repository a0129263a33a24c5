"""What tokens cost. The shipped table is config/prices.yaml, and the user's own adds to it."""

import re
from pathlib import Path

from pydantic import Field, NonNegativeFloat

from arm_harness.errors import BadInput
from arm_harness.settings.files import Section, load_model
from arm_harness.settings.teacher import TeacherSettings
from arm_harness.teacher.contract import Usage
from arm_harness.util.resources import shipped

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


class PriceTable(Section):
    version: int = Field(1, ge=1, le=1)
    models: dict[str, Price] = Field(default_factory=dict)


def find_price(settings: TeacherSettings) -> Price | None:
    """None for a model that is in no table. A cap on its cost is refused, since it would never hold."""
    own = [Path(settings.prices)] if settings.prices else []
    for path in (*own, shipped("config", "prices.yaml")):
        models = load_model(PriceTable, path).models
        for name in (settings.model, _SNAPSHOT_DATE.sub("", settings.model)):
            if name in models:
                return models[name]
    if settings.max_cost_usd is not None:
        raise BadInput(
            f"teacher.max_cost_usd needs a price for {settings.model!r}; list it in a file, teacher.prices"
        )
    return None
