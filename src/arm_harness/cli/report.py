"""`arm-harness report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from arm_harness.cli.compare import Baseline, Folders, print_comparisons, print_left_out, read_groups
from arm_harness.errors import BadInput
from arm_harness.settings.schema import Settings
from arm_harness.util.files import write_whole
from arm_harness.views.comparison import compare
from arm_harness.views.report import MAX_GROUPS, build_report


def report(
    folders: Folders = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The page; by default report.html in the first DIR.")
    ] = None,
    timelines: Annotated[
        int, Option(metavar="N", min=0, max=1000, help="Episodes to show chunk by chunk. Figures count all.")
    ] = 24,
    max_mb: Annotated[
        int,
        Option(metavar="MB", min=1, max=400, help="The page's size. Routine chunks lose their images first."),
    ] = 25,
    baseline: Baseline = "",
) -> None:
    """Write a self-contained HTML page about recorded episodes."""
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise BadInput(f"--out {out} must name an .html file, such as report.html")
    groups, unreadable = read_groups(folders)
    comparisons = compare(groups[:MAX_GROUPS], baseline)
    built = build_report(groups, comparisons, unreadable, timelines=timelines, max_bytes=max_mb * 1_000_000)
    first = folders[0] if folders else Path(Settings().out)
    page = out or (first if first.is_dir() else first.parent) / "report.html"
    write_whole(page, built.html)
    print_left_out(built.problems)
    print_comparisons([each for each in comparisons if len(each.matches) > 1] or comparisons)
    size = f"{len(built.html) / 1e6:.1f} MB"
    print(f"wrote {page} ({size}): timelines for {built.timelines} of {built.episodes} episodes")
