"""Chooses and removes old recordings. Nothing calls this but `arm-harness prune`."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from arm_harness.evidence.folder import RECORDED_FILES
from arm_harness.evidence.reader import Recording

STILL_RUNNING = timedelta(hours=24)
"""An episode with no result that was written to this lately may be running, and is kept."""


@dataclass(frozen=True)
class Stored:
    """One episode's recorded files. Any others in its folder, such as frozen programs, are not among them."""

    folder: Path
    files: tuple[Path, ...]
    size_bytes: int

    @staticmethod
    def of(recording: Recording) -> "Stored":
        paths = (recording.folder / name for name in RECORDED_FILES)
        files = tuple(path for path in paths if path.is_file())
        return Stored(recording.folder, files, sum(path.stat().st_size for path in files))

    def remove(self) -> None:
        for path in self.files:
            path.unlink(missing_ok=True)
        if not any(self.folder.iterdir()):
            self.folder.rmdir()


def choose(
    recordings: Iterable[Recording], *, now: datetime, older_than: timedelta | None, max_bytes: float | None
) -> tuple[list[Stored], list[Stored]]:
    """Those to remove and those to keep. The oldest go first, until both limits hold."""
    oldest_first = sorted(recordings, key=lambda each: each.summary.started)
    stored = [Stored.of(each) for each in oldest_first]
    excess_bytes = sum(each.size_bytes for each in stored) - (math.inf if max_bytes is None else max_bytes)
    remove, keep = [], []
    for recording, each in zip(oldest_first, stored, strict=True):
        too_old = older_than is not None and now - recording.summary.started > older_than
        if (too_old or excess_bytes > 0) and not _may_be_running(recording, each, now):
            remove.append(each)
            excess_bytes -= each.size_bytes
        else:
            keep.append(each)
    return remove, keep


def _may_be_running(recording: Recording, stored: Stored, now: datetime) -> bool:
    written_s = max(path.stat().st_mtime for path in stored.files)
    return recording.summary.result is None and now.timestamp() - written_s < STILL_RUNNING.total_seconds()
