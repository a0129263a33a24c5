"""Reads a task's MJCF scene into one text, so that a recording of it is whole."""

import re
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from arm_harness.errors import BadInput
from arm_harness.util.files import read_text

MAX_BYTES = 5_000_000
MAX_FILES = 64
MAX_DEPTH = 100


def read_scene(path: Path) -> str:
    """The scene, with each <include> replaced by what its file holds."""
    scene = _whole(path, path.parent, seen=[])
    level = [scene]
    for _ in range(MAX_DEPTH):
        level = [child for element in level for child in element]
    if level:
        raise BadInput(f"{path} is over the limit of {MAX_DEPTH} levels")
    return ElementTree.tostring(scene, encoding="unicode")


def _whole(path: Path, scene_folder: Path, seen: list[Path]) -> Element:
    if path.resolve() in seen:
        raise BadInput(f"{path} is included twice, or includes itself")
    seen.append(path.resolve())
    text = read_text(path, MAX_BYTES)
    if len(seen) > MAX_FILES or sum(each.stat().st_size for each in seen) > MAX_BYTES:
        raise BadInput(f"with {path}, the scene is over the limit of {MAX_FILES} files or {MAX_BYTES} bytes")
    try:
        root = ElementTree.fromstring(_without_comments(text).strip())
    except ElementTree.ParseError as error:
        raise BadInput(f"{path} is not valid XML: {error}") from error
    for element in root.iterfind(".//*[@file]"):
        # As in MuJoCo, a name counts from the scene's folder, or else from that of the file that has it.
        name = element.attrib["file"]
        folder = scene_folder if (scene_folder / name).exists() else path.parent
        # A <model> is read while the text is parsed, before MuJoCo can be told the scene's folder.
        if (folder != scene_folder or element.tag == "model") and (folder / name).exists():
            element.set("file", str((folder / name).resolve()))
    for parent in root.findall(".//include/.."):
        children: list[Element] = []
        for child in parent:
            if child.tag == "include":
                children.extend(_whole(scene_folder / child.get("file", ""), scene_folder, seen))
            else:
                children.append(child)
        parent[:] = children
    return root


def _without_comments(text: str) -> str:
    """MuJoCo allows `--` in a comment, and XML does not. Lines keep their numbers."""
    return re.sub(r"<!--.*?(-->|\Z)", lambda comment: "\n" * comment[0].count("\n"), text, flags=re.DOTALL)
