"""Keeps Experience in the store's folder, as one JSON file that a person can read and edit."""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import Field

from arm_harness.errors import BadInput
from arm_harness.harness.setup import Setup
from arm_harness.settings.files import Section
from arm_harness.settings.json_file import load_json
from arm_harness.settings.workspace import WorkspaceSettings
from arm_harness.workspace.lessons import Lesson, Report, consolidate

FILE_NAME = "workspace.json"
LIBRARY_VERSION = 1


class Shelf(Section):
    """One task's lessons, and the reports of the batch that is under way."""

    lessons: tuple[Lesson, ...] = ()
    pending: tuple[Report, ...] = ()


class Contents(Section):
    version: int = Field(ge=1, le=LIBRARY_VERSION)
    general: tuple[Lesson, ...] = ()
    tasks: dict[str, Shelf] = Field(default_factory=dict)


class Library:
    """Runs may share one: each change rereads under a lock, and replaces the file whole."""

    def __init__(self, folder: Path, shelf: str, settings: WorkspaceSettings) -> None:
        self.path, self._shelf, self._settings = folder / FILE_NAME, shelf, settings

    @staticmethod
    def of(setup: Setup) -> "Library":
        settings = setup.settings
        world = "hardware" if settings.hardware.enabled else "simulation"
        return Library(
            Path(settings.store), f"{setup.task.name} on {setup.robot.name} in {world}", settings.workspace
        )

    def lessons(self) -> tuple[Lesson, ...]:
        if not self._settings.experience:
            return ()
        contents = self._read()
        return contents.general + contents.tasks.get(self._shelf, Shelf()).lessons

    def add(self, report: Report) -> None:
        """A batch starts with the first episode that has something to say, so others write nothing."""
        if not self._settings.experience:
            return
        if not (report.notes or report.recalled or self._read().tasks.get(self._shelf, Shelf()).pending):
            return
        with self._locked():
            contents = self._read()
            general, shelf = contents.general, contents.tasks.get(self._shelf, Shelf())
            shelf = Shelf(lessons=shelf.lessons, pending=(*shelf.pending, report))
            if len(shelf.pending) >= self._settings.batch_episodes:
                revised = consolidate(general + shelf.lessons, shelf.pending, self._settings.max_lessons)
                general = tuple(each for each in revised if each.kind == "general")
                shelf = Shelf(lessons=tuple(each for each in revised if each.kind != "general"))
            tasks = contents.tasks | {self._shelf: shelf}
            data = Contents(version=LIBRARY_VERSION, general=general, tasks=tasks).model_dump(
                exclude_defaults=True
            )
            partial = self.path.with_suffix(".partial")
            partial.write_text(json.dumps(data, indent=1) + "\n", encoding="utf-8")
            partial.replace(self.path)

    def _read(self) -> Contents:
        if not self.path.exists():
            return Contents(version=LIBRARY_VERSION)
        return load_json(Contents, self.path, LIBRARY_VERSION)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.with_suffix(".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield
        except OSError as error:
            raise BadInput(f"cannot write {self.path}: {error.strerror}") from error
