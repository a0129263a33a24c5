"""Reads versioned JSON that may be damaged, and writes files whole."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from arm_harness.core.errors import BadInput, one_line
from arm_harness.settings.files import read_text


def read_versioned(path: Path, expected: str, newest: int, max_bytes: int) -> dict[str, Any]:
    """A JSON object whose `format` is `expected` and whose `version` this release knows."""
    try:
        data = json.loads(read_text(path, max_bytes), object_pairs_hook=_without_duplicates)
    except RecursionError as error:
        raise BadInput(f"{path} is nested too deeply") from error
    except ValueError as error:
        raise BadInput(f"{path} is damaged: {one_line(error, 120)}") from error
    if not isinstance(data, dict) or data.get("format") != expected:
        raise BadInput(f'{path} is not of the format "{expected}"')
    if type(version := data.get("version")) is not int or version < 1:
        raise BadInput(f"{path} is damaged: its version must be a whole number from 1")
    if version > newest:
        raise BadInput(f"{path} has format {version}, newer than this release's {newest}")
    return data


def write_whole(path: Path, text: str) -> None:
    """A kill or a full disk leaves the old file or the new one."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():
            raise BadInput(f"{path} is not a file; name the file to write")
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft") as folder:
            draft = Path(folder, "draft")
            with draft.open("w", encoding="utf-8") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path.resolve())
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from error


def first_error(failure: ValidationError) -> str:
    error = failure.errors()[0]
    return one_line(f"{'.'.join(map(str, error['loc']))}: {error['msg']}", 200)


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"duplicate key {key!r}")
        found[key] = value
    return found
