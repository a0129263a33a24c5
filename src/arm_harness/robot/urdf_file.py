"""Reads a URDF or xacro file, and finds the packages and meshes that it names."""

import contextlib
import io
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from arm_harness.core.errors import BadInput, one_line
from arm_harness.util.files import read_text

MAX_BYTES = 5_000_000
MAX_DEPTH = 32
MAX_LINKS = 1000


def read_urdf(path: Path, xacro_args: Mapping[str, str]) -> Element:
    """The <robot> element, with macros expanded and relative mesh paths made absolute."""
    text = read_text(path, MAX_BYTES).strip()
    if path.suffix.lower() == ".xacro" or "<xacro:" in text:
        text = _expand(text, path, xacro_args)
    elif xacro_args:
        raise BadInput(f"xacro_args are given, but {path} is not a xacro file")
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise BadInput(f"{path} is not valid XML: {error}") from error
    if root.tag != "robot":
        raise BadInput(f"{path} is not a URDF: its root is <{root.tag[:40]}>, not <robot>")
    level = [root]
    for _ in range(MAX_DEPTH):
        level = [child for element in level for child in element]
    if level or len(root.findall("link")) > MAX_LINKS:
        raise BadInput(f"{path} is over the limit of {MAX_DEPTH} levels or {MAX_LINKS} links")
    for mesh in root.iter("mesh"):
        if "://" not in (name := mesh.get("filename", "")):
            mesh.set("filename", f"file://{path.parent / name.replace(chr(92), '/')}")
    return root


def find_mesh(address: str, urdf: Path) -> Path:
    scheme, _, rest = address.partition("://")
    package, _, inside = rest.partition("/")
    path = find_package(package, urdf) / inside if scheme == "package" else Path(rest)
    for candidate in (path, Path(unquote(str(path)))):
        if candidate.is_file():
            return candidate
    raise BadInput(f"{urdf} names the mesh {address}, but there is no file {path}")


def find_package(name: str, urdf: Path) -> Path:
    """A ROS package's folder: the one that holds `urdf`, an installed one, or one beside a folder above."""
    for folder in _package_folders(name, urdf):
        if folder.is_dir():
            return folder
    raise BadInput(f"{urdf} needs the package {name!r}: source its workspace, or add it to ROS_PACKAGE_PATH")


def _package_folders(name: str, urdf: Path) -> Iterator[Path]:
    for folder in urdf.parents:
        # A checkout's folder is often named after its repository, not its package.
        manifest = folder / "package.xml"
        if folder.name == name or (manifest.is_file() and f"<name>{name}</name>" in read_text(manifest)):
            yield folder
    for variable, inside in (("AMENT_PREFIX_PATH", "share"), ("ROS_PACKAGE_PATH", "")):
        for entry in filter(None, os.environ.get(variable, "").split(os.pathsep)):
            yield Path(entry) if Path(entry).name == name else Path(entry, inside, name)
    yield from (folder / name for folder in urdf.parents)


def _expand(text: str, path: Path, arguments: Mapping[str, str]) -> str:
    import xacro
    from xacro import substitution_args

    # xacro has no hook for $(find ...), and its own look-up needs a built and sourced workspace.
    own_find = substitution_args._eval_find
    substitution_args._eval_find = lambda name: str(find_package(name, path))
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            xacro.init_stacks(str(path))
            document = xacro.parse(text)
            xacro.process_doc(document, mappings=dict(arguments))
        expanded: str = document.documentElement.toxml()
    except Exception as error:  # a macro is a Python expression, and may raise anything
        hint = "; set it under xacro_args" if "Undefined substitution argument" in str(error) else ""
        cause = one_line(error).replace(f"{BadInput}: ", "")
        raise BadInput(f"xacro cannot expand {path}: {cause}{hint}") from error
    finally:
        substitution_args._eval_find = own_find
    if len(expanded) > MAX_BYTES:
        raise BadInput(f"{path} expands to over the limit of {MAX_BYTES} bytes")
    return expanded
