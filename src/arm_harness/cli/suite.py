"""The tasks and seeds that one `sim` command runs."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from arm_harness.errors import BadInput
from arm_harness.settings.load import load_settings
from arm_harness.settings.schema import Settings
from arm_harness.settings.task import load_task


def load_suite(
    tasks: Sequence[str], config: Path | None, flags: Mapping[str, Any], assignments: Sequence[str]
) -> list[Settings]:
    """The settings for each task. A mistake in the last is found before the first runs."""
    names = list(dict.fromkeys(name for given in tasks for name in _names_in(given)))
    if not names:
        return [load_settings(config, flags, assignments)]
    suite = [load_settings(config, {**flags, "task": name}, assignments) for name in names]
    if len(suite) > 1:
        if any(each.partition("=")[0].strip() == "task" for each in assignments):
            raise BadInput("--set task=... would replace every task of the suite; give tasks with --task")
        for settings in suite:
            load_task(settings.task)
    return suite


def _names_in(given: str) -> list[str]:
    """A comma parts tasks, except in the name of a file that exists."""
    if "," not in given or os.path.isfile(given):  # noqa: PTH113 (Path raises for a long name)
        return [given]
    return [name.strip() for name in given.split(",")]


def recorded_folders(settings: Settings) -> list[str]:
    out = Path(settings.out)
    return [each.name for each in out.iterdir()] if out.is_dir() else []


def rerun_note(settings: Settings, task_name: str, folders: Sequence[str]) -> str:
    """What to tell someone whose seeds are among the `folders` of earlier runs. Empty if none is."""
    matches = (re.fullmatch(rf"{re.escape(task_name)}-(\d+)(-run\d+)?", name) for name in folders)
    earlier = {int(match[1]) for match in matches if match}
    again = [seed for seed in earlier if settings.seed <= seed < settings.seed + settings.episodes]
    if not again or settings.hardware.enabled:
        return ""
    return (
        f"note: {settings.out} already holds {task_name} on {len(again)} of these seeds, and a seed always "
        f"gives the same layout; for new layouts, add --seed {max(earlier) + 1}"
    )
