"""A URDF's links and joints, checked. The kinematics, the collision check and MuJoCo all start from this."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from arm_harness.errors import BadInput, unknown_name
from arm_harness.geometry import Floats, Pose, quat_matrix

MOVING = ("revolute", "continuous", "prismatic")
KINDS = (*MOVING, "fixed", "floating", "planar")


@dataclass(frozen=True)
class Mimic:
    """A joint's value is `multiplier` times that of `leader`, plus `offset`."""

    leader: str
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True, eq=False)
class Joint:
    """`speed` is 0 where the URDF gives none. `mimic` is the joint itself if it follows no other."""

    name: str
    kind: str
    parent: str
    child: str
    origin: Pose
    axis: Floats
    lower: float
    upper: float
    speed: float
    mimic: Mimic

    def parent_from_child(self, value: float) -> Pose:
        if self.kind == "prismatic":
            return self.origin @ Pose(self.axis * value, np.array([0.0, 0.0, 0.0, 1.0]))
        angle = value if self.kind in MOVING else 0.0
        return self.origin @ Pose(
            np.zeros(3), np.append(self.axis * math.sin(angle / 2), math.cos(angle / 2))
        )


class Description:
    def __init__(self, urdf: Element, path: Path) -> None:
        self.path = path
        self.text = ElementTree.tostring(urdf, encoding="unicode")
        self.links = self._named(urdf, "link")
        elements = self._named(urdf, "joint")
        self.joints = {name: self._joint(name, elements) for name in elements}
        self._above = {joint.child: joint for joint in self.joints.values()}
        roots = [link for link in self.links if link not in self._above]
        if len(self._above) < len(self.joints):
            twice = next(joint for joint in self.joints.values() if self._above[joint.child] is not joint)
            raise BadInput(f"{path}: link {twice.child!r} is the child of two joints")
        if len(roots) != 1:
            raise BadInput(f"{path} must have one root link, and has {', '.join(roots[:5]) or 'none'}")
        self.root = roots[0]
        for link in self.links:
            self.down_to(link)

    def down_to(self, link: str) -> list[Joint]:
        """The joints from the root to `link`."""
        joints: list[Joint] = []
        while link in self._above:
            if len(joints) > len(self.joints):
                raise BadInput(f"{self.path}: the joints form a loop through {link!r}")
            joints.append(self._above[link])
            link = joints[-1].parent
        return joints[::-1]

    def value(self, joint: Joint, values: Mapping[str, float]) -> float:
        """Where `joint` stands. One that `values` leaves open stands as near to zero as it may."""
        leader = self.joints[joint.mimic.leader]
        led = values.get(leader.name, min(max(0.0, leader.lower), leader.upper))
        return joint.mimic.multiplier * led + joint.mimic.offset

    def root_from(self, link: str, values: Mapping[str, float]) -> Pose:
        pose = Pose(np.zeros(3), np.array([0.0, 0.0, 0.0, 1.0]))
        for joint in self.down_to(link):
            pose = pose @ joint.parent_from_child(self.value(joint, values))
        return pose

    def welded(self, free: Collection[str], values: Mapping[str, float]) -> Element:
        """A URDF of links and joints in which only `free` move. The others are fixed at `values`."""
        urdf = ElementTree.fromstring(self.text)
        urdf[:] = [element for element in urdf if element.tag in ("material", "link", "joint")]
        urdf.attrib = {"name": "robot"}
        for element in urdf.findall("joint"):
            joint = self.joints[element.attrib["name"]]
            if joint.name in free:
                for mimic in element.findall("mimic"):
                    mimic.attrib = {"joint": joint.mimic.leader, "multiplier": str(joint.mimic.multiplier)}
                    mimic.set("offset", str(joint.mimic.offset))
                continue
            kept = ("parent", "child", "origin") if joint.kind == "fixed" else ("parent", "child")
            element[:] = [part for part in element if part.tag in kept]
            if joint.kind != "fixed":
                element.set("type", "fixed")
                pose = joint.parent_from_child(self.value(joint, values))
                SubElement(element, "origin", xyz=spaced(pose.position_m), rpy=spaced(_rpy(pose.rotation)))
        return urdf

    def numbers(self, element: Element | None, key: str, default: tuple[float, ...], owner: str) -> Floats:
        text = None if element is None else element.get(key)
        if element is None or text is None:
            return np.array(default, dtype=float)
        try:
            values = np.array(text.split(), dtype=float)
        except ValueError:
            values = np.zeros(0)
        if len(values) != len(default) or not np.isfinite(values).all():
            wanted = "a finite number" if len(default) == 1 else f"{len(default)} finite numbers"
            raise BadInput(f"{self.path}: <{element.tag} {key}={text[:60]!r}> of {owner!r} must be {wanted}")
        return values

    def origin(self, element: Element, owner: str) -> Pose:
        xyz, rpy = (self.numbers(element.find("origin"), key, (0, 0, 0), owner) for key in ("xyz", "rpy"))
        return Pose(xyz, rpy_quat(*rpy))

    def _named(self, urdf: Element, tag: str) -> dict[str, Element]:
        named: dict[str, Element] = {}
        for element in urdf.findall(tag):
            name = element.get("name")
            if not name or name in named:
                problem = f"two {tag}s are named {name!r}" if name else f"a {tag} has no name"
                raise BadInput(f"{self.path}: {problem}")
            named[name] = element
        return named

    def _joint(self, name: str, elements: Mapping[str, Element]) -> Joint:
        element, place = elements[name], f"{self.path}: joint {name!r}"
        kind = element.get("type", "")
        if kind not in KINDS:
            raise BadInput(f"{place}: {unknown_name('type', kind, KINDS)}")
        parent, child = (_attribute(element, tag, "link") for tag in ("parent", "child"))
        for link in (parent, child):
            if link not in self.links:
                raise BadInput(f"{place}: {unknown_name('link', link, self.links)}")
        axis, lower, upper, speed = np.array([1.0, 0.0, 0.0]), -math.inf, math.inf, 0.0
        if kind in MOVING:
            axis, limit = self.numbers(element.find("axis"), "xyz", (1, 0, 0), name), element.find("limit")
            speed = float(self.numbers(limit, "velocity", (0,), name)[0])
            if kind != "continuous":
                lower, upper = (float(self.numbers(limit, key, (0,), name)[0]) for key in ("lower", "upper"))
            if not axis.any() or lower > upper:
                raise BadInput(f"{place}: {'lower is above upper' if axis.any() else 'the axis is zero'}")
        return Joint(
            name=name,
            kind=kind,
            parent=parent,
            child=child,
            origin=self.origin(element, name),
            axis=axis / np.linalg.norm(axis),
            lower=lower,
            upper=upper,
            speed=speed,
            mimic=self._mimic(name, elements),
        )

    def _mimic(self, name: str, elements: Mapping[str, Element]) -> Mimic:
        """Followed to the joint that mimics no other."""
        mimic = Mimic(name)
        for _ in elements:
            element = elements[mimic.leader]
            tag = element.find("mimic")
            if tag is None or element.get("type") not in MOVING:
                return mimic
            leader = tag.get("joint", "")
            if leader not in elements:
                raise BadInput(
                    f"{self.path}: joint {name!r} mimics an {unknown_name('joint', leader, elements)}"
                )
            multiplier = float(self.numbers(tag, "multiplier", (1,), name)[0])
            offset = float(self.numbers(tag, "offset", (0,), name)[0])
            mimic = Mimic(leader, mimic.multiplier * multiplier, mimic.multiplier * offset + mimic.offset)
        raise BadInput(f"{self.path}: joint {name!r} mimics itself, through others or directly")


def rpy_quat(roll: float, pitch: float, yaw: float) -> Floats:
    """Turns about the fixed x, y and z axes. Every node reads a URDF, and scipy is slow to import."""
    (cr, sr), (cp, sp), (cy, sy) = (
        (math.cos(angle / 2), math.sin(angle / 2)) for angle in (roll, pitch, yaw)
    )
    x, y = sr * cp * cy - cr * sp * sy, cr * sp * cy + sr * cp * sy
    return np.array([x, y, cr * cp * sy - sr * sp * cy, cr * cp * cy + sr * sp * sy])


def spaced(values: Collection[float] | Floats) -> str:
    return " ".join(repr(float(value)) for value in values)


def _attribute(element: Element, tag: str, key: str) -> str:
    child = element.find(tag)
    return "" if child is None else child.get(key, "")


def _rpy(rotation: Floats) -> tuple[float, float, float]:
    # Unlike scipy's, this stays exact and quiet at a pitch of 90 degrees, which URDFs are full of.
    yaw = math.atan2(rotation[1, 0], rotation[0, 0])
    rest = quat_matrix(rpy_quat(0, 0, -yaw)) @ rotation
    return math.atan2(-rest[1, 2], rest[1, 1]), math.atan2(-rest[2, 0], rest[0, 0]), yaw
