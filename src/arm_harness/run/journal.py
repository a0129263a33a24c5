"""What a run has done and spent so far, kept under `out` so that --resume can go on from it."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from arm_harness.errors import BadInput, Stopped, one_line
from arm_harness.evidence.plain import from_json, to_json
from arm_harness.harness.budget import Budget, RunFile
from arm_harness.harness.events import Result
from arm_harness.settings.schema import Settings

FOLDER = ".runs"
_MAY_CHANGE: dict[str, Any] = {
    **dict.fromkeys(("budget", "resume", "episodes", "out", "transport", "view", "live", "evidence"), True),
    "student": {"url", "timeout_s"},
    "teacher": {"base_url", "api_key_env", "prices", "timeout_s"},
    "serve": {"host", "port"},
}
"""Settings that a resumed run need not share with its first part."""


class Journal:
    """The processes of one run each open the same `path`. With none, nothing outlives this process."""

    def __init__(self, path: Path | None, limit_usd: float | None) -> None:
        self.path, self._file = path, RunFile(path)
        self.budget = Budget(limit_usd, self._file)

    @staticmethod
    def of(*suite: Settings) -> "Journal":
        """A new one or, with `resume`, that of the latest run with these settings."""
        settings = suite[0]
        shared = [each.model_dump(mode="json", exclude=_MAY_CHANGE, exclude_defaults=True) for each in suite]
        text = json.dumps([{key: value for key, value in each.items() if value != {}} for each in shared])
        folder, name = Path(settings.out) / FOLDER, hashlib.sha256(text.encode()).hexdigest()[:12]
        if not settings.resume:
            path = folder / f"{name}-{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{os.getpid()}.sqlite3"
            is_kept = settings.evidence.enabled or settings.budget is not None
            return Journal(path if is_kept else None, settings.budget)
        earlier = sorted(folder.glob(f"{name}-*.sqlite3"))
        if not earlier:
            raise BadInput(f"{settings.out} holds no run with these settings to resume; give the same flags")
        journal = Journal(earlier[-1], settings.budget)
        try:
            journal.budget.take_over()
        except Stopped as failure:
            raise BadInput(str(failure)) from failure
        return journal

    def add(self, settings: Settings, result: Result) -> Result:
        """The episode has run, so a failure to keep it becomes its error, and it is still reported."""
        try:
            with self._file.changing(durably=settings.budget is not None) as database:
                database.execute(
                    "INSERT INTO episodes VALUES (?, ?)", (settings.task, to_json(result, Result))
                )
        except Stopped as failure:
            return replace(result, error=result.error or str(failure))
        return result

    def results(self, settings: Settings) -> list[Result]:
        """Of this task, oldest first."""
        if not self._file.is_begun:
            return []
        with self._file.changing() as database:
            query = "SELECT result FROM episodes WHERE task = ? ORDER BY rowid"
            rows = database.execute(query, (settings.task,)).fetchall()
        try:
            return [from_json(Result, text) for (text,) in rows]
        except (ValueError, TypeError, KeyError) as error:
            raise BadInput(f"{self.path} is damaged: {one_line(error)}") from error

    def finished(self, settings: Settings) -> list[Result]:
        """An episode that was cut short unscored runs again. A score stands, or failures would vanish."""
        own = (each for each in self.results(settings) if each.seed in seeds_of(settings))
        return [each for each in own if each.success is not None or not each.is_breakdown]


def seeds_of(settings: Settings) -> range:
    return range(settings.seed, settings.seed + settings.episodes)


def seeds_left(settings: Settings, finished: Sequence[Result]) -> list[int]:
    done = {each.seed for each in finished}
    return [seed for seed in seeds_of(settings) if seed not in done]
