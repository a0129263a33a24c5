"""Keeps Experience in the store's folder, as one JSON file that a person can read and edit."""

import fcntl
import json
from collections.abc import Callable
from pathlib import Path

from pydantic import Field

from arm_harness.errors import BadInput
from arm_harness.harness.workspace.lessons import Lesson, LessonReport, consolidate
from arm_harness.settings.drive import WorkspaceSettings
from arm_harness.settings.files import Section, load_json
from arm_harness.util.files import write_whole

FILE_NAME = "workspace.json"
LIBRARY_VERSION = 1


class LessonSet(Section):
    """One task's lessons, and the reports of the batch that is under way."""

    lessons: tuple[Lesson, ...] = ()
    pending: tuple[LessonReport, ...] = ()


class LibraryContents(Section):
    version: int = Field(ge=1, le=LIBRARY_VERSION)
    general: tuple[Lesson, ...] = ()
    tasks: dict[str, LessonSet] = Field(default_factory=dict)


def read_contents(folder: Path) -> LibraryContents:
    path = folder / FILE_NAME
    return (
        load_json(LibraryContents, path, LIBRARY_VERSION)
        if path.exists()
        else LibraryContents(version=LIBRARY_VERSION)
    )


def change_contents(folder: Path, change: Callable[[LibraryContents], LibraryContents]) -> None:
    """Runs may share a store: each change rereads under a lock, and replaces the file whole."""
    path = folder / FILE_NAME
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            data = change(read_contents(folder)).model_dump(exclude_defaults=True)
            write_whole(path, json.dumps(data, indent=1) + "\n")
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from error


class Library:
    """The lessons of one task, robot and world, with the general ones."""

    def __init__(self, folder: Path, name: str, settings: WorkspaceSettings) -> None:
        self._folder, self._name, self._settings = folder, name, settings

    def lessons(self) -> tuple[Lesson, ...]:
        if not self._settings.experience:
            return ()
        contents = read_contents(self._folder)
        return contents.general + self._own(contents).lessons

    def add(self, report: LessonReport) -> None:
        """A batch starts with the first episode that has something to say, so others write nothing."""
        if not self._settings.experience:
            return
        if report.notes or report.recalled or self._own(read_contents(self._folder)).pending:
            change_contents(self._folder, lambda contents: self._with(contents, report))

    def _own(self, contents: LibraryContents) -> LessonSet:
        return contents.tasks.get(self._name, LessonSet())

    def _with(self, contents: LibraryContents, report: LessonReport) -> LibraryContents:
        general, lesson_set = contents.general, self._own(contents)
        lesson_set = LessonSet(lessons=lesson_set.lessons, pending=(*lesson_set.pending, report))
        if len(lesson_set.pending) >= self._settings.batch_episodes:
            revised = consolidate(
                general + lesson_set.lessons, lesson_set.pending, self._settings.max_lessons
            )
            general = tuple(each for each in revised if each.kind == "general")
            lesson_set = LessonSet(lessons=tuple(each for each in revised if each.kind != "general"))
        return LibraryContents(
            version=LIBRARY_VERSION, general=general, tasks=contents.tasks | {self._name: lesson_set}
        )
