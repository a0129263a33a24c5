"""The workspace's lessons as rows like the store's, so that one export, import or reset covers both."""

import json
from collections.abc import Mapping

from pydantic import ValidationError

from arm_harness.harness.workspace.library import LIBRARY_VERSION, Contents, LessonSet
from arm_harness.util.files import first_error

GENERAL = "general"
"""The set of lessons that all tasks share. Any other is named "TASK on ROBOT in WORLD"."""


def lesson_rows(contents: Contents) -> dict[str, str]:
    lesson_sets = contents.tasks | (
        {GENERAL: LessonSet(lessons=contents.general)} if contents.general else {}
    )
    return {_key(name): lesson_set.model_dump_json() for name, lesson_set in lesson_sets.items()}


def library_of(rows: Mapping[str, str]) -> Contents:
    """Of those rows that hold lessons."""
    tasks = {
        json.loads(key)["workspace"]: parse_lessons(key, body)
        for key, body in rows.items()
        if holds_lessons(key)
    }
    general = tasks.pop(GENERAL, LessonSet()).lessons
    return Contents(version=LIBRARY_VERSION, general=general, tasks=tasks)


def holds_lessons(key: str) -> bool:
    return "workspace" in json.loads(key)


def parse_lessons(key: str, body: str) -> LessonSet:
    """Raises ValueError, with one line."""
    name = json.loads(key)["workspace"]
    if not isinstance(name, str) or key != _key(name):
        raise ValueError("a key does not name a set of the workspace's lessons")
    try:
        return LessonSet.model_validate_json(body)
    except ValidationError as failure:
        raise ValueError(first_error(failure)) from failure


def _key(name: str) -> str:
    return json.dumps({"task": name.partition(" on ")[0], "workspace": name})
