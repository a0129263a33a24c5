"""Reads files that may be wrong or huge, and writes files whole."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from arm_harness.errors import BadInput, one_line

MAX_TEXT_BYTES = 256_000
MAX_JSON_BYTES = 16_000_000
_DOS_END_MARKS = "\x1a\ufffd"
"""Ctrl-Z, as itself and as ftfy reads it in Windows' code page."""


def expand_home(path: str) -> str:
    """The path with a leading `~` or `~user` replaced, as a shell would do it."""
    if "\0" in path:
        raise BadInput("a path cannot hold a null character")
    expanded = os.path.expanduser(path)  # noqa: PTH111 (Path would also drop a "./" or turn "" into ".")
    if expanded.startswith("~"):
        raise BadInput(f"{one_line(path, 80)} names the home of an unknown user; for a file, write ./~")
    return expanded


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """A text file in UTF-8, UTF-16 or Windows' code page, with any line ends."""
    from ftfy import guess_bytes

    try:
        if path.exists() and not path.is_file():
            raise BadInput(f"{path} is not a file")
        with path.open("rb") as file:
            raw = file.read(max_bytes + 1)
        if len(raw) > max_bytes:
            raise BadInput(f"{path} is over the limit of {max_bytes} bytes")
        text, _ = guess_bytes(raw)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise BadInput(f"{path} is not a text file; save it as UTF-8") from error
    if "\0" in text:
        raise BadInput(f"{path} is not a text file; save it as UTF-8")
    text = text.removeprefix("\ufeff").rstrip(_DOS_END_MARKS)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_versioned(
    path: Path, *, newest: int, format_name: str = "", max_bytes: int = MAX_JSON_BYTES
) -> dict[str, Any]:
    """A JSON object whose `version` is at most `newest`, and whose `format` is `format_name`, if given."""
    try:
        data = json.loads(read_text(path, max_bytes), object_pairs_hook=_without_duplicates)
    except RecursionError as error:
        raise BadInput(f"{path} is nested too deeply") from error
    except ValueError as error:
        raise BadInput(f"{path} is damaged, and not valid JSON: {one_line(error, 120)}") from error
    if format_name and not (isinstance(data, dict) and data.get("format") == format_name):
        raise BadInput(f'{path} is not of the format "{format_name}"')
    if not isinstance(data, dict):
        raise BadInput(f"{path} must hold one JSON object")
    version = data.get("version")
    if type(version) is not int or version < 1:
        raise BadInput(f"{path} is damaged: its version must be a whole number from 1")
    if version > newest:
        raise BadInput(f"{path} has format {version}, newer than this release's {newest}")
    return data


def write_whole(path: Path, content: str | bytes) -> None:
    """A kill or a full disk leaves the old file or the new one, and a reader never sees a part."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():
            raise BadInput(f"{path} is not a file; name the file to write")
        target = path.resolve()
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".draft") as folder:
            draft = Path(folder, "draft")
            with draft.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from error


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"duplicate key {key!r}")
        found[key] = value
    return found


def first_error(failure: ValidationError) -> str:
    """Words for what is wrong in a stored file."""
    error = failure.errors()[0]
    return one_line(f"{'.'.join(map(str, error['loc']))}: {error['msg']}", 200)
