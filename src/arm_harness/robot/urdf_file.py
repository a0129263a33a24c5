"""Reads a URDF or xacro file."""

import contextlib
import io
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from arm_harness.errors import BadInput, one_line
from arm_harness.robot.packages import find_package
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
        mesh.set("filename", _address(mesh.get("filename", ""), path))
    return root


def _address(name: str, urdf: Path) -> str:
    if "://" in name:
        return name
    relative = name.replace("\\", "/")
    return f"file://{urdf.parent / relative}"


def _expand(text: str, path: Path, arguments: Mapping[str, str]) -> str:
    import xacro

    substitute = xacro.eval_extension

    def substitute_or_find(call: str) -> str:
        words = call.removeprefix("$(").removesuffix(")").split()
        is_find = len(words) == 2 and words[0] in ("find", "find-pkg-share")
        return str(find_package(words[1], path) if is_find else substitute(call))

    # xacro has no hook for $(find ...), and its own look-up needs a built and sourced workspace.
    xacro.eval_extension = substitute_or_find
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            xacro.init_stacks(str(path))
            document = xacro.parse(text)
            xacro.process_doc(document, mappings=dict(arguments))
        expanded: str = document.documentElement.toxml()
    except Exception as error:  # a macro is a Python expression, and may raise anything
        hint = "; set it under xacro_args" if "Undefined substitution argument" in str(error) else ""
        raise BadInput(f"xacro cannot expand {path}: {one_line(error)}{hint}") from error
    finally:
        xacro.eval_extension = substitute
    if len(expanded) > MAX_BYTES:
        raise BadInput(f"{path} expands to over the limit of {MAX_BYTES} bytes")
    return expanded
