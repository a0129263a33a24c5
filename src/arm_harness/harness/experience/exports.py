"""Moves experience in and out of a store. Whatever is replaced or removed is first saved as an export.

The workspace's lessons become rows like the store's, so that one export, import or reset covers both.
"""

import hashlib
import json
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from arm_harness.arbiter.arbiter import FEATURE_NAMES
from arm_harness.arbiter.experience import Experience
from arm_harness.arbiter.store import STORE_VERSION, Store
from arm_harness.arbiter.stored import parse_experience
from arm_harness.errors import BadInput, one_line
from arm_harness.harness.workspace.library import (
    LIBRARY_VERSION,
    LessonSet,
    LibraryContents,
    change_contents,
    read_contents,
)
from arm_harness.util.files import first_error, read_versioned, write_whole

FORMAT = "arm-harness-experience"
VERSION = STORE_VERSION
"""An export holds rows as the store does, so it has the store's version."""
MAX_BYTES = 128_000_000
MAX_KEY_CHARS = 8000

Rows: TypeAlias = dict[str, str]
"""Each setup's key, and its experience as JSON text."""
GENERAL = "general"
"""The set of lessons that all tasks share. Any other is named "TASK on ROBOT in WORLD"."""


class _Entry(BaseModel):
    """`key` stays text, since a tool that sorts an object's keys would make it name another setup."""

    model_config = ConfigDict(extra="forbid")

    key: str = Field(max_length=MAX_KEY_CHARS)
    experience: dict[str, Any]


class _Export(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: str
    version: int
    setups: list[_Entry]


class Loss(NamedTuple):
    """What an import replaced or a reset removed, and the export that keeps it."""

    rows: Rows
    backup: Path | None


class WholeStore(Store):
    """All setups at once, with the workspace's lessons. Each change is made under the locks of both."""

    def rows(self) -> Rows:
        with self._reading() as database:
            return (self._checked(database) if database else {}) | _lesson_rows(
                read_contents(self.path.parent)
            )

    def put(self, new: Rows, replace: bool) -> Loss:
        def edit(rows: Rows) -> Rows:
            lost = _lost(rows, rows | new)
            if lost and not replace:
                ids = ", ".join(map(setup_id, list(lost)[:5]))
                raise BadInput(
                    f"{self.path.parent} has other experience for setup {ids}; "
                    "nothing was imported. With --replace it is backed up and replaced"
                )
            return rows | new

        return self._edit(edit, "import")

    def drop(self, chosen: Callable[[Rows], Rows]) -> Loss:
        def edit(rows: Rows) -> Rows:
            unwanted = chosen(rows)
            return {key: body for key, body in rows.items() if key not in unwanted}

        return self._edit(edit, "reset")

    def _edit(self, edit: Callable[[Rows], Rows], cause: str) -> Loss:
        # A trial first, so that a refusal, or a change that changes nothing, touches no file.
        before = self.rows()
        if edit(before) == before:
            return Loss({}, None)
        losses: list[Loss] = []

        def change(contents: LibraryContents) -> LibraryContents:
            old = self._checked(database) | _lesson_rows(contents)
            new = edit(old)
            lost = _lost(old, new)
            losses.append(Loss(lost, self._back_up(lost, cause)))
            database.execute("DELETE FROM experience")
            setups = [(key, body) for key, body in new.items() if not _holds_lessons(key)]
            database.executemany("INSERT INTO experience VALUES (?, ?)", setups)
            return _library_of(new)

        with self._writing() as database:
            change_contents(self.path.parent, change)
        return losses[0]

    def _checked(self, database: Any) -> Rows:
        rows = dict(database.execute("SELECT key, body FROM experience ORDER BY key"))
        try:
            for key, body in rows.items():
                usable(key, body)
        except (ValueError, TypeError) as error:
            raise self._damaged(error) from error
        return rows

    def _back_up(self, rows: Rows, cause: str) -> Path | None:
        if not rows:
            return None
        path = self.path.parent / "backups" / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-before-{cause}.json"
        write_export(path, rows)
        return path


def _lost(old: Rows, new: Rows) -> Rows:
    return {key: body for key, body in old.items() if json.loads(body) != json.loads(new.get(key, "null"))}


def setup_id(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:8]


def usable(key: str, body: str) -> Experience | LessonSet | None:
    """None for features of another version, which are carried along unread. Raises ValueError if invalid."""
    identity = json.loads(key)
    if (
        not isinstance(identity, dict)
        or "task" not in identity
        or not {"features", "workspace"} & {*identity}
    ):
        raise ValueError("a key does not name a setup")
    if _holds_lessons(key):
        return _parse_lessons(key, body)
    if identity["features"] in FEATURE_NAMES:
        return parse_experience(body)
    json.loads(body)
    return None


def write_export(path: Path, rows: Rows) -> None:
    setups = [{"key": key, "experience": json.loads(body)} for key, body in rows.items()]
    text = json.dumps({"format": FORMAT, "version": VERSION, "setups": setups}, indent=1) + "\n"
    if len(text) > MAX_BYTES:
        raise BadInput(f"these setups are over an export's limit of {MAX_BYTES} bytes; pick some with --task")
    write_whole(path, text)


def read_export(path: Path) -> Rows:
    """Every value is checked before any is used."""
    try:
        data = read_versioned(path, newest=VERSION, format_name=FORMAT, max_bytes=MAX_BYTES)
        export = _Export.model_validate(data)
    except ValidationError as failure:
        raise BadInput(f"{path} is damaged: {first_error(failure)}") from failure
    rows: Rows = {}
    for number, entry in enumerate(export.setups):
        try:
            if entry.key in rows:
                raise ValueError("this setup comes twice")
            rows[entry.key] = json.dumps(entry.experience, separators=(",", ":"), allow_nan=False)
            usable(entry.key, rows[entry.key])
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{path} is damaged: setups.{number}: {one_line(error, 200)}") from error
    return rows


def _lesson_rows(contents: LibraryContents) -> Rows:
    lesson_sets = contents.tasks | (
        {GENERAL: LessonSet(lessons=contents.general)} if contents.general else {}
    )
    return {_lessons_key(name): lesson_set.model_dump_json() for name, lesson_set in lesson_sets.items()}


def _library_of(rows: Rows) -> LibraryContents:
    """Of those rows that hold lessons."""
    tasks = {
        json.loads(key)["workspace"]: _parse_lessons(key, body)
        for key, body in rows.items()
        if _holds_lessons(key)
    }
    general = tasks.pop(GENERAL, LessonSet()).lessons
    return LibraryContents(version=LIBRARY_VERSION, general=general, tasks=tasks)


def _holds_lessons(key: str) -> bool:
    return "workspace" in json.loads(key)


def _parse_lessons(key: str, body: str) -> LessonSet:
    """Raises ValueError, with one line."""
    name = json.loads(key)["workspace"]
    if not isinstance(name, str) or key != _lessons_key(name):
        raise ValueError("a key does not name a set of the workspace's lessons")
    try:
        return LessonSet.model_validate_json(body)
    except ValidationError as failure:
        raise ValueError(first_error(failure)) from failure


def _lessons_key(name: str) -> str:
    return json.dumps({"task": name.partition(" on ")[0], "workspace": name})
