"""`arm-harness compare`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from arm_harness.cli import options
from arm_harness.errors import BadInput, one_line
from arm_harness.evidence.reader import find_recordings
from arm_harness.settings.schema import Settings
from arm_harness.views import comparison, comparison_text
from arm_harness.views.groups import Group, grouped

Folders = Annotated[
    list[Path] | None,
    Argument(metavar="[DIR]...", help="Episodes, or folders of them; runs/episodes by default."),
]
Baseline = Annotated[
    str, Option(metavar="TEXT", help="Compare with the group whose name holds this; by default the oldest.")
]


def compare(
    folders: Folders = None,
    baseline: Baseline = "",
    max_loss: Annotated[
        float | None,
        Option(metavar="POINTS", help="The margin of success; by default the one that B ran with."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Set runs with different students, teachers or modes side by side, paired by seed."""
    if max_loss is not None and not 0 <= max_loss <= 100:
        raise BadInput(f"--max-loss is in points of success, from 0 to 100, not {max_loss:g}")
    groups, problems = read_groups(folders)
    comparisons = comparison.compare(groups, baseline, max_loss)
    if not comparisons:
        names = "; ".join(group.name for group in groups[:8])
        raise BadInput(f"nothing to compare: no two groups share a task and a robot; found {names}")
    print_left_out(problems)
    if as_json:
        for each in comparisons:
            print(json.dumps(comparison_text.as_json(each)))
    else:
        print_comparisons(comparisons)


def read_groups(folders: Sequence[Path] | None) -> tuple[list[Group], list[str]]:
    """The groups of recorded episodes, and a line for each episode that cannot be read."""
    paths = folders or [Path(Settings().out)]
    recordings, problems = find_recordings(paths)
    if not recordings:
        nothing = f"no episodes under {', '.join(map(str, paths[:3]))}; `arm-harness sim` records them"
        raise BadInput(problems[0] if problems else nothing)
    return grouped(recordings), problems


def print_left_out(problems: Sequence[str]) -> None:
    for problem in problems:
        print(f"arm-harness: left out: {one_line(problem, 1000)}", file=sys.stderr)


def print_comparisons(comparisons: Sequence[comparison.Comparison]) -> None:
    for each in comparisons:
        print(comparison_text.table(each), end="\n\n")
