"""A plot's values, and its picture as a small PNG."""

from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path

COLOURS = {
    "learned": "#0072b2",
    "plain": "#009e73",
    "always": "#222222",
    "never": "#999999",
    "interval": "#d55e00",
    "overdue": "#cc79a7",
    "grip": "#56b4e9",
}
"""A mode has one colour in every plot. They stay apart for colour-blind readers."""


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

    def draw(self, path: Path) -> None:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(7.2, 3.8), dpi=100, layout="constrained")
        axes = figure.subplots()
        spares = cycle(("#0072b2", "#d55e00"))
        for series, marker, spare in zip(self.series, cycle("os^DvpX*"), spares, strict=False):
            colour = COLOURS.get(series.label.partition(",")[0], spare)
            axes.plot(series.xs, series.ys, marker + "-" * self.lines, color=colour, label=series.label)
            if series.spans:
                lows, highs = zip(*series.spans, strict=True)
                axes.vlines(series.xs, lows, highs, color=colour, alpha=0.35)
            for note, x, y, rise in zip(series.notes, series.xs, series.ys, cycle((6, -12)), strict=False):
                axes.annotate(note, (x, y), (5, rise), textcoords="offset points", size=8, color=colour)
        axes.set(title=self.title, xlabel=self.x_label, ylabel=self.y_label)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        figure.legend(loc="outside right center", frameon=False, fontsize=9)
        figure.savefig(path, metadata={"Software": None})
