"""Where the shipped config/, urdf/ and interfaces/ folders are, installed or in a checkout."""

from pathlib import Path

from arm_harness.errors import BadInput, unknown_name
from arm_harness.util.files import expand_home

_PACKAGE = Path(__file__).resolve().parents[1]


def shipped(*parts: str) -> Path:
    installed = _PACKAGE / "data"
    return (installed if (installed / parts[0]).is_dir() else _PACKAGE.parents[1]).joinpath(*parts)


def shipped_names(folder: str) -> list[str]:
    return sorted(path.stem for path in shipped("config", folder).glob("*.yaml"))


def find_config(what: str, folder: str, name_or_file: str) -> Path:
    """The shipped config/`folder`/NAME.yaml, or the user's own file."""
    names = shipped_names(folder)
    if name_or_file in names:
        return shipped("config", folder, f"{name_or_file}.yaml")
    path = Path(expand_home(name_or_file))
    if path.suffix or len(path.parts) > 1:
        return path
    raise BadInput(unknown_name(what, name_or_file, names))
