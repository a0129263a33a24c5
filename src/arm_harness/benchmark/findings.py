"""What a section of the benchmark found. The JSON, the Markdown and the plots all come from this."""

import math
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from arm_harness.util.intervals import Estimate

Cell: TypeAlias = str | int | float | Estimate
Row: TypeAlias = dict[str, Cell]


@dataclass(frozen=True)
class Table:
    caption: str
    rows: list[Row]


@dataclass(frozen=True)
class Check:
    """A target, judged on the measured value itself and not on its interval. NaN is short."""

    claim: str
    measured: float | Estimate
    least: float = -math.inf
    most: float = math.inf
    verdict: Literal["pass", "short"] = field(init=False)

    def __post_init__(self) -> None:
        value = self.measured.value if isinstance(self.measured, Estimate) else self.measured
        # Rounded, so that 60 calls of 100 is a saving of 40 and not of 39.99999.
        met = self.least <= round(value, 9) <= self.most
        object.__setattr__(self, "verdict", "pass" if met else "short")


@dataclass(frozen=True)
class Series:
    label: str
    xs: list[float]
    ys: list[float]
    notes: list[str] = field(default_factory=list)
    """A word beside each point."""
    spans: list[tuple[float, float]] = field(default_factory=list)
    """An interval about each point's y."""


@dataclass(frozen=True)
class Plot:
    """`name` is its file's. `lines` joins each series' points."""

    name: str
    title: str
    x_label: str
    y_label: str
    series: list[Series]
    lines: bool = True


@dataclass(frozen=True)
class Findings:
    title: str
    text: str
    tables: list[Table]
    checks: list[Check] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
