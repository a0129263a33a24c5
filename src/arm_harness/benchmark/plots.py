"""Draws a plot as a small PNG."""

from itertools import cycle
from pathlib import Path

from arm_harness.benchmark.findings import Plot, Series

COLOURS = {
    "learned": "#0072b2",
    "plain": "#009e73",
    "always": "#222222",
    "never": "#999999",
    "interval": "#d55e00",
    "random": "#e69f00",
    "gates": "#cc79a7",
    "grip": "#56b4e9",
}
"""A mode has one colour in every plot. They stay apart for colour-blind readers."""
NEAR = 0.05


def draw(plot: Plot, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(6.4, 3.6), dpi=100, layout="constrained")
    axes = figure.subplots()
    for series, marker, spare in zip(
        plot.series, cycle("os^DvpX"), cycle(("#0072b2", "#d55e00")), strict=False
    ):
        colour = COLOURS.get(series.label.partition(",")[0], spare)
        style, size = (f"{marker}-", 4) if plot.lines and len(series.xs) > 1 else (marker, 7)
        axes.plot(
            series.xs, series.ys, style, markersize=size, color=colour, label=series.label, clip_on=False
        )
        if series.spans:
            lows, highs = zip(*series.spans, strict=True)
            axes.vlines(series.xs, lows, highs, color=colour)
        for point, note in _notes(series, plot).items():
            axes.annotate(note, point, (5, 5), textcoords="offset points", size=8, color=colour)
    axes.set(title=plot.title, xlabel=plot.x_label, ylabel=plot.y_label)
    axes.set_xlim(left=0)
    axes.set_ylim(0, axes.get_ylim()[1] * 1.08)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    figure.legend(loc="outside right center", frameon=False, fontsize=9)
    figure.savefig(path, metadata={"Software": None})


def _notes(series: Series, plot: Plot) -> dict[tuple[float, float], str]:
    """Neighbouring points share one note, since theirs would be printed over each other."""
    near = NEAR * max(x for each in plot.series for x in each.xs)
    notes: dict[tuple[float, float], list[str]] = {}
    for note, x, y in zip(series.notes, series.xs, series.ys, strict=False):
        notes.setdefault(next((point for point in notes if abs(point[0] - x) < near), (x, y)), []).append(
            note
        )
    return {point: ", ".join(dict.fromkeys(some)) for point, some in notes.items()}
