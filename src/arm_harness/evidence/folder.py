"""An episode's folder: what its files are called, and how it gets a name of its own."""

import itertools
import re
from contextlib import suppress
from pathlib import Path

SUMMARY_NAME = "summary.json"
BAG_NAME = "episode.mcap"
METADATA_NAME = "metadata.yaml"
VIDEO_NAME = "episode.mp4"
FRAMES_NAME = "frames.zip"
RECORDED_FILES = (BAG_NAME, FRAMES_NAME, METADATA_NAME, VIDEO_NAME, SUMMARY_NAME)
"""The summary is last, so that a folder that is half removed is still found the next time."""


def was_begun(name: str, contents: list[str]) -> bool:
    """Whether a folder with no summary is an episode's, of which little or nothing could be written."""
    return BAG_NAME in contents or (not contents and bool(re.search(r"-\d{4,}(-run\d+)?$", name)))


def new_folder(out: Path, task: str, seed: int) -> Path:
    """Making a folder either succeeds or fails, so parallel runs cannot get the same one."""
    name = re.sub(r"[^\w .+-]", "_", task[:60]).lstrip(".")  # A foreign task's name may hold anything.
    out.mkdir(parents=True, exist_ok=True)
    for run in itertools.count(1):
        folder = out / (f"{name}-{seed:04}" if run == 1 else f"{name}-{seed:04}-run{run}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder
