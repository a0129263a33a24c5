"""`arm-harness report`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from arm_harness.core.errors import BadInput
from arm_harness.settings.schema import Settings
from arm_harness.util.files import write_whole
from arm_harness.views.report import build_report


def report(
    folders: Annotated[
        list[Path] | None,
        Argument(metavar="[DIR]...", help="Episodes, or folders of them; runs/episodes by default."),
    ] = None,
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
) -> None:
    """Write a self-contained HTML page about recorded episodes."""
    paths = [each.expanduser() for each in folders or [Path(Settings().out)]]
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise BadInput(f"--out {out} must name an .html file, such as report.html")
    built = build_report(paths, timelines, max_mb * 1_000_000)
    page = out.expanduser() if out else (paths[0] if paths[0].is_dir() else paths[0].parent) / "report.html"
    write_whole(page, built.html)
    for problem in built.problems:
        print(f"arm-harness: left out: {problem}", file=sys.stderr)
    size = f"{len(built.html) / 1e6:.1f} MB"
    print(f"wrote {page} ({size}): timelines for {built.timelines} of {built.episodes} episodes")
