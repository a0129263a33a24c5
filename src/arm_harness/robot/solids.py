"""A link's collision shapes, as convex solids. A mesh becomes its convex hull."""

import importlib
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import pinocchio as pin

from arm_harness.errors import BadInput, one_line, unknown_name
from arm_harness.geometry import Floats, Pose
from arm_harness.robot.description import Description
from arm_harness.robot.packages import find_file

# Jazzy's NumPy allows only Pinocchio 2, whose collision library has its former name.
_IS_OLD = pin.__version__.startswith("2.")
coal: Any = importlib.import_module("hppfcl" if _IS_OLD else "coal")

MAX_MESH_BYTES = 50_000_000
SHEET_M = 1e-4
"""The thickness given to a flat mesh, which would have no hull."""
SHAPES = ("box", "cylinder", "capsule", "sphere", "mesh")


@dataclass(frozen=True, eq=False)
class Solid:
    """`shape` is coal's. It lies within `padding_m` of the hull of `corners_m`. Both are at `origin`."""

    kind: str
    shape: Any
    origin: Pose
    corners_m: Floats
    padding_m: float = 0.0


def box(size_m: Floats, origin: Pose) -> Solid:
    corners_m = np.array(list(product((-0.5, 0.5), repeat=3))) * size_m
    return Solid("box", coal.Box(*size_m.tolist()), origin, corners_m)


def sphere(radius_m: float) -> Solid:
    origin = Pose(np.zeros(3), np.array([0.0, 0.0, 0.0, 1.0]))
    return Solid("sphere", coal.Sphere(radius_m), origin, np.zeros((1, 3)), padding_m=radius_m)


def link_solids(description: Description, link: str) -> list[Solid]:
    return [_solid(description, link, element) for element in description.links[link].findall("collision")]


def _solid(description: Description, link: str, collision: Element) -> Solid:
    origin, element = description.origin(collision, link), collision.find("geometry/*")
    if element is None or element.tag not in SHAPES:
        problem = unknown_name("shape", "" if element is None else element.tag, SHAPES)
        raise BadInput(f"{description.path}: link {link!r}: {problem}")
    if element.tag == "box":
        return box(np.abs(description.numbers(element, "size", (0, 0, 0), link)), origin)
    if element.tag == "mesh":
        path = find_file(element.get("filename", ""), description.path)
        scale = description.numbers(element, "scale", (1, 1, 1), link)
        corners_m, hull = _hull(path, path.stat().st_mtime_ns, tuple(scale.tolist()))
        return Solid("mesh", hull, origin, corners_m)
    radius, length = (abs(description.numbers(element, key, (0,), link)[0]) for key in ("radius", "length"))
    ends_m = np.array([[0, 0, -length / 2], [0, 0, length / 2]])
    if element.tag == "sphere":
        return Solid("sphere", coal.Sphere(radius), origin, ends_m, padding_m=radius)
    shape = coal.Cylinder if element.tag == "cylinder" else coal.Capsule
    return Solid(element.tag, shape(radius, length), origin, ends_m, padding_m=radius)


@lru_cache(maxsize=256)
def _hull(path: Path, changed_ns: int, scale: tuple[float, ...]) -> tuple[Floats, Any]:
    from scipy.spatial import ConvexHull, QhullError

    if path.stat().st_size > MAX_MESH_BYTES:
        raise BadInput(f"{path} is over the limit of {MAX_MESH_BYTES} bytes")
    try:
        vertices = np.array(coal.MeshLoader().load(str(path)).vertices()) * scale * _unit_m(path)
        if np.linalg.matrix_rank(vertices - vertices[0], tol=SHEET_M) < 3:
            vertices = np.concatenate([vertices + step for step in SHEET_M * np.eye(4, 3)])
        corners_m = vertices[ConvexHull(vertices).vertices]
        points = coal.StdVec_Vec3f() if _IS_OLD else coal.StdVec_Vec3s()
        points.extend(corners_m)
        return corners_m, coal.Convex.convexHull(points, False, "Qt")
    except (ValueError, IndexError, RuntimeError, QhullError, ElementTree.ParseError) as error:
        raise BadInput(f"cannot read the mesh {path}: {one_line(error, 160)}") from error


def _unit_m(path: Path) -> float:
    """A COLLADA file states its unit of length, and coal's loader ignores it."""
    if path.suffix.lower() != ".dae":
        return 1.0
    unit = ElementTree.parse(path).find("{*}asset/{*}unit")
    return 1.0 if unit is None else float(unit.get("meter", "1"))
