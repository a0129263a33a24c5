"""What a section of the benchmark found, and how that is written: as JSON, and as a page with its plots."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic_core import to_json

from arm_harness.util.files import write_whole
from arm_harness.views.plots import Plot
from arm_harness.views.statistics import Estimate
from arm_harness.views.tables import Row, Table, as_text

RESULTS_VERSION = 1
PLOTS_FOLDER = "results"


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

    @property
    def aim(self) -> str:
        if math.isinf(self.most):
            return f"at least {self.least:.4g}"
        return f"at most {self.most:.3g}" if math.isinf(self.least) else f"{self.least:g} to {self.most:g}"


@dataclass(frozen=True)
class Findings:
    title: str
    text: str
    tables: list[Table]
    checks: list[Check] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)


def write_json(path: Path, about: Mapping[str, Any], sections: Mapping[str, Findings]) -> None:
    found = {name: asdict(findings) for name, findings in sections.items()}
    whole = {"version": RESULTS_VERSION, **about, "sections": found}
    write_whole(path, to_json(whole, indent=1, inf_nan_mode="null") + b"\n")


def write_page(folder: Path, preface: str, sections: Mapping[str, Findings]) -> Path:
    """`folder`/results.md, with its plots in `folder`/results/."""
    short: list[Row] = [
        {"section": findings.title, "figure": check.claim, "measured": check.measured, "aim": check.aim}
        for findings in sections.values()
        for check in findings.checks
        if check.verdict == "short"
    ]
    blocks = ["# Results", preface]
    if short:
        blocks += [
            "## What falls short of its aim",
            str(Table("Each is judged on the measured value", short)),
        ]
    for findings in sections.values():
        blocks += [f"## {findings.title}", findings.text]
        blocks += [f"![{plot.title}]({PLOTS_FOLDER}/{plot.name}.png)" for plot in findings.plots]
        blocks += [str(table) for table in findings.tables if table.rows]
    draw_plots(folder, sections)
    page = folder / "results.md"
    write_whole(page, "\n\n".join(blocks) + "\n")
    return page


def draw_plots(folder: Path, sections: Mapping[str, Findings]) -> None:
    for findings in sections.values():
        for plot in findings.plots:
            (folder / PLOTS_FOLDER).mkdir(exist_ok=True)
            plot.draw(folder / PLOTS_FOLDER / f"{plot.name}.png")


def check_lines(sections: Mapping[str, Findings]) -> list[str]:
    return [
        f"{check.verdict:5}  {name}: {check.claim}: {as_text(check.measured)} ({check.aim})"
        for name, findings in sections.items()
        for check in findings.checks
    ]
