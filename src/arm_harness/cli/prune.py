"""`arm-harness prune`."""

import re
import sys
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from arm_harness.errors import BadInput, one_line
from arm_harness.evidence.pruning import Stored, choose
from arm_harness.evidence.reader import find_recordings
from arm_harness.views.terms import counted

_HOURS = {"h": 1, "d": 24, "w": 7 * 24}
_BYTES = {"kB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12}


def prune(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Episodes, or folders of them.")],
    older_than: Annotated[
        str | None, Option(metavar="AGE", help="Remove episodes older than this, such as 12h, 30d or 8w.")
    ] = None,
    max_size: Annotated[
        str | None, Option(metavar="SIZE", help="Remove the oldest until this is left, such as 500MB or 2GB.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List what would go, and remove nothing.")] = False,
) -> None:
    """Remove old recordings for good. Experience, frozen programs and your own files stay."""
    if older_than is None and max_size is None:
        raise BadInput("say what to remove, with --older-than AGE or --max-size SIZE")
    age = None if older_than is None else timedelta(hours=_amount("--older-than", older_than, _HOURS))
    max_bytes = None if max_size is None else _amount("--max-size", max_size, _BYTES)
    recordings, problems = find_recordings(folders)
    for problem in problems:
        print(f"arm-harness: kept: {one_line(problem, 1000)}", file=sys.stderr)
    remove, keep = choose(recordings, now=datetime.now(UTC), older_than=age, max_bytes=max_bytes)
    for each in remove:
        if not dry_run:
            each.remove()
        print(each.folder)
    done = "would remove" if dry_run else "removed"
    print(f"{done} {_in_words(remove)}, leaving {_in_words(keep)}", file=sys.stderr)


def _amount(flag: str, text: str, units: Mapping[str, float]) -> float:
    match = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?) ?([a-z]+)", text.strip().lower())
    factors = {name.lower(): factor for name, factor in units.items()}
    if not match or match[2] not in factors:
        raise BadInput(
            f"{flag} {text[:40]!r} must be a number below a million with a unit: {', '.join(units)}"
        )
    return float(match[1]) * factors[match[2]]


def _in_words(episodes: Sequence[Stored]) -> str:
    return f"{counted(len(episodes), 'episode')} ({sum(each.size_bytes for each in episodes) / 1e6:,.1f} MB)"
