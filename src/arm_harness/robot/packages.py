"""Finds ROS packages and the files in them, whether or not their workspace is built and sourced."""

import os
import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from arm_harness.errors import BadInput
from arm_harness.util.files import read_text

SEARCH_DEPTH = 5
"""How many folders deep a workspace is searched for packages."""
MAX_FOLDERS = 20_000
_IGNORED = {"COLCON_IGNORE", "CATKIN_IGNORE", "AMENT_IGNORE"}


def find_file(address: str, named_in: Path) -> Path:
    """The file behind a package://, model:// or file:// address."""
    scheme, _, rest = address.partition("://")
    package, _, inside = rest.partition("/")
    path = find_package(package, named_in) / inside if scheme in ("package", "model") else Path(rest)
    for candidate in (path, Path(unquote(str(path)))):
        if candidate.is_file():
            return candidate
    raise BadInput(f"{named_in} names {address}, but there is no file {path}")


def find_package(name: str, named_in: Path) -> Path:
    for folder in _candidates(name, named_in):
        if folder.is_dir():
            return folder
    raise BadInput(
        f"{named_in} needs the package {name!r}: source its workspace, or add it to ROS_PACKAGE_PATH"
    )


def _candidates(name: str, named_in: Path) -> Iterator[Path]:
    """The package that holds the file, then sourced ones, then its neighbours, built or not."""
    above = named_in.absolute().parents
    yield from (folder for folder in above if name in (folder.name, _package_name(folder)))
    yield from (prefix / "share" / name for prefix in _listed("AMENT_PREFIX_PATH"))
    for folder in _listed("ROS_PACKAGE_PATH"):
        yield folder if folder.name == name else folder / name
        yield from _packages_under(folder).get(name, ())
    for folder in above:
        yield folder / name / "share" / name
        yield folder / name
        for sources in (folder, folder / "src"):
            if sources.name == "src":
                yield from _packages_under(sources).get(name, ())
        yield folder / "install" / name / "share" / name
        yield folder / "install" / "share" / name
    yield Path(sys.prefix, "share", name)


def _listed(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _package_name(folder: Path) -> str:
    """From its manifest, since a checkout's folder is often named after its repository."""
    manifest = folder / "package.xml"
    found = re.search(r"<name>\s*(\S+?)\s*</name>", read_text(manifest)) if manifest.is_file() else None
    return found[1] if found else ""


@lru_cache(maxsize=16)
def _packages_under(root: Path) -> dict[str, list[Path]]:
    packages: dict[str, list[Path]] = {}
    for count, (path, folders, files) in enumerate(os.walk(root, followlinks=True)):
        if count > MAX_FOLDERS:
            break
        folder, ignored = Path(path), not _IGNORED.isdisjoint(files)
        if "package.xml" in files and not ignored:
            packages.setdefault(_package_name(folder), []).append(folder)
        if ignored or "package.xml" in files or len(folder.relative_to(root).parts) >= SEARCH_DEPTH:
            folders.clear()
        folders[:] = sorted(each for each in folders if not each.startswith("."))
    return packages
