"""A table of figures, written as Markdown that also reads well in a terminal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from arm_harness.views.statistics import Estimate

Figure: TypeAlias = str | int | float | Estimate
Row: TypeAlias = dict[str, Figure]


@dataclass(frozen=True)
class Table:
    """A column that is empty in every row is left out."""

    caption: str
    rows: Sequence[Row]
    remarks: Sequence[str] = ()

    def __str__(self) -> str:
        parts = (f"{self.caption}:", "\n".join(self._lines()), "\n".join(self.remarks))
        return "\n\n".join(filter(None, parts))

    def _lines(self) -> list[str]:
        columns = []
        for name in dict.fromkeys(name for row in self.rows for name in row):
            cells = [row.get(name, "") for row in self.rows]
            if all(each == "" for each in cells):
                continue
            texts = [as_text(each).replace("|", "\\|") for each in (name, *cells)]
            width = max(3, *map(len, texts))
            if all(isinstance(each, str) for each in cells):
                rule, texts = "-" * width, [each.ljust(width) for each in texts]
            else:
                rule, texts = ":".rjust(width, "-"), [each.rjust(width) for each in texts]
            columns.append([texts[0], rule, *texts[1:]])
        return [f"| {' | '.join(line)} |" for line in zip(*columns, strict=True)]


def as_text(figure: Figure) -> str:
    if isinstance(figure, str):
        return figure
    if isinstance(figure, int):
        return f"{figure:,}"
    value = figure.value if isinstance(figure, Estimate) else figure
    if math.isnan(value):
        return "n/a"
    bounds = (figure.low, figure.high) if isinstance(figure, Estimate) else ()
    size = max((abs(each) for each in (value, *bounds) if math.isfinite(each)), default=0.0)
    places = 3 if 0 < size < 0.1 else 2 if 0 < size < 10 else 1 if size < 1000 else 0
    text, *interval = (f"{each:z,.{places}f}" for each in (value, *bounds))
    return f"{text} [{' to '.join(interval)}]" if interval else text
