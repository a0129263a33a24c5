"""The workspace's lessons as rows like the store's, so that one export, import or reset covers both."""

import json
from collections.abc import Mapping

from pydantic import ValidationError

from arm_harness.evidence.files import first_error
from arm_harness.harness.workspace.library import LIBRARY_VERSION, Contents, Shelf

GENERAL = "general"
"""The shelf that all tasks share. Any other is named "TASK on ROBOT in WORLD"."""


def shelf_rows(contents: Contents) -> dict[str, str]:
    shelves = contents.tasks | ({GENERAL: Shelf(lessons=contents.general)} if contents.general else {})
    return {_key(name): shelf.model_dump_json() for name, shelf in shelves.items()}


def shelved(rows: Mapping[str, str]) -> Contents:
    """Of those rows that are shelves."""
    tasks = {
        json.loads(key)["workspace"]: parse_shelf(key, body) for key, body in rows.items() if is_shelf(key)
    }
    general = tasks.pop(GENERAL, Shelf()).lessons
    return Contents(version=LIBRARY_VERSION, general=general, tasks=tasks)


def is_shelf(key: str) -> bool:
    return "workspace" in json.loads(key)


def parse_shelf(key: str, body: str) -> Shelf:
    """Raises ValueError, with one line."""
    name = json.loads(key)["workspace"]
    if not isinstance(name, str) or key != _key(name):
        raise ValueError("a key does not name a shelf of the workspace")
    try:
        return Shelf.model_validate_json(body)
    except ValidationError as failure:
        raise ValueError(first_error(failure)) from failure


def _key(name: str) -> str:
    return json.dumps({"task": name.partition(" on ")[0], "workspace": name})
