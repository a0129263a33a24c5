"""Writes the findings as JSON, and as a Markdown page with its plots."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from arm_harness.benchmark.findings import Cell, Check, Findings, Row
from arm_harness.benchmark.plots import draw
from arm_harness.util.files import write_whole
from arm_harness.util.intervals import Estimate

RESULTS_VERSION = 1
PLOTS_FOLDER = "results"
HOW_TO_READ = (
    "Brackets hold 95% intervals. Calls, tokens and robot time are an episode's mean. Missed faults and "
    "irreversible events are totals, and the longest unseen stretch is in steps."
)


def write_json(path: Path, about: Mapping[str, Any], sections: Mapping[str, Findings]) -> None:
    found = {name: asdict(findings) for name, findings in sections.items()}
    whole = {"version": RESULTS_VERSION, **about, "sections": found}
    _write(path, json.dumps(_finite(whole), indent=1, allow_nan=False))


def write_page(folder: Path, preface: str, sections: Mapping[str, Findings]) -> Path:
    """`folder`/results.md, with its plots in `folder`/results/."""
    blocks = ["# Results", preface, HOW_TO_READ]
    if _shortfalls(sections):
        blocks += ["## What falls short of its aim", markdown_table(_shortfalls(sections))]
    for findings in sections.values():
        blocks += [f"## {findings.title}", findings.text]
        for plot in findings.plots:
            (folder / PLOTS_FOLDER).mkdir(exist_ok=True)
            draw(plot, folder / PLOTS_FOLDER / f"{plot.name}.png")
            blocks.append(f"![{plot.title}]({PLOTS_FOLDER}/{plot.name}.png)")
        for table in findings.tables:
            blocks += [f"{table.caption}:", markdown_table(table.rows)] if table.rows else []
    page = folder / "results.md"
    _write(page, "\n\n".join(blocks))
    return page


def check_lines(sections: Mapping[str, Findings]) -> list[str]:
    return [
        f"{check.verdict:5}  {name}: {check.claim}: {_text(check.measured)} ({_target(check)})"
        for name, findings in sections.items()
        for check in findings.checks
    ]


def _shortfalls(sections: Mapping[str, Findings]) -> list[Row]:
    return [
        {"section": findings.title, "figure": check.claim, "measured": check.measured, "aim": _target(check)}
        for findings in sections.values()
        for check in findings.checks
        if check.verdict == "short"
    ]


def markdown_table(rows: Sequence[Row]) -> str:
    """Columns with nothing in them are left out."""
    names = [name for name in rows[0] if any(row[name] != "" for row in rows)]
    rules = ["---" if all(isinstance(row[name], str) for row in rows) else "---:" for name in names]
    lines = [names, rules, *([_text(row[name]) for name in names] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _target(check: Check) -> str:
    if math.isinf(check.most):
        return f"at least {check.least:.4g}"
    return f"at most {check.most:.3g}" if math.isinf(check.least) else f"{check.least:g} to {check.most:g}"


def _text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell.replace("|", "\\|")
    if isinstance(cell, int):
        return f"{cell:,}"
    value = cell.value if isinstance(cell, Estimate) else cell
    if math.isnan(value):
        return "n/a"
    if not isinstance(cell, Estimate):
        return f"{value:.{2 if 0 < abs(value) < 1 else 1}f}"
    places = 2 if cell.low >= 0 and (cell.high < 10 or math.isinf(cell.high)) else 1
    return f"{value:.{places}f} [{cell.low:.{places}f}, {cell.high:.{places}f}]"


def _finite(value: Any) -> Any:
    """JSON has neither NaN nor infinity, so both become null."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _write(path: Path, text: str) -> None:
    write_whole(path, text + "\n")
