"""Reads a versioned JSON file into a pydantic model."""

import json
from pathlib import Path

from arm_harness.core.errors import BadInput, one_line
from arm_harness.settings.files import M, read_text, validate

MAX_BYTES = 16_000_000


def load_json(model: type[M], path: Path, newest: int) -> M:
    """`newest` is the highest value of the file's `version` that this release reads."""
    try:
        data = json.loads(read_text(path, MAX_BYTES))
        if not isinstance(data, dict):
            raise BadInput(f"{path} must hold one JSON object")
        if isinstance(version := data.get("version"), int) and version > newest:
            raise BadInput(f"{path} has format {version}, newer than this release's {newest}")
        return validate(model, data, {}, str(path))
    except RecursionError as error:
        raise BadInput(f"{path} is nested too deeply") from error
    except ValueError as error:
        raise BadInput(f"{path} is not valid JSON: {one_line(error, 100)}") from error
