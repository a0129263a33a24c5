"""A robot as a Pinocchio model: a serial chain for each arm, and the map from the profile's joints."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import pinocchio as pin

from arm_harness.geometry import Floats
from arm_harness.robot.description import spaced
from arm_harness.robot.schema import Robot


class Chain:
    """The model's joint values are `coupling @ joints + offsets`, which covers joint order and mimics.

    A continuous joint is a revolute one without limits, whose angle keeps counting past a turn.
    """

    def __init__(self, robot: Robot) -> None:
        self.model = _model(robot)
        self.joints = [robot.description.joints[name] for name in list(self.model.names)[1:]]
        self.coupling: Floats = np.zeros((len(self.joints), len(robot.joints)))
        for row, joint in zip(self.coupling, self.joints, strict=True):
            row[robot.joints.index(joint.mimic.leader)] = joint.mimic.multiplier
        self._offsets = np.array([joint.mimic.offset for joint in self.joints])
        self.is_plain = tuple(joint.name for joint in self.joints) == robot.joints

    def values(self, joints_rad: Floats) -> Floats:
        return joints_rad if self.is_plain else self.coupling @ joints_rad + self._offsets

    def carriers(self, joint: int) -> list[int]:
        """This joint, and each that carries it, inwards to the base."""
        return [joint, *self.carriers(self.model.parents[joint])] if joint else []

    def between(self, first: int, second: int) -> set[int]:
        """The joints that move what one of these carries against what the other does."""
        return set(self.carriers(first)) ^ set(self.carriers(second))

    def frame(self, link: str) -> pin.Frame:
        return self.model.frames[self.model.getFrameId(link, pin.BODY)]


def carrier(frame: pin.Frame) -> int:
    """The number of the joint that moves the frame, or 0. Pinocchio 3 renamed the attribute."""
    return int(frame.parentJoint if hasattr(frame, "parentJoint") else frame.parent)


def _model(robot: Robot) -> pin.Model:
    description, moving = robot.description, {joint.name: joint for joint in robot.chain()}
    # Only frames are handed over. Pinocchio's parser refuses, over several lines, much that we never use.
    bare = Element("robot", name="robot")
    for name in description.links:
        SubElement(bare, "link", name=name)
    for joint in description.welded(moving, robot.rest_values()).findall("joint"):
        joint[:] = [part for part in joint if part.tag in ("parent", "child", "origin")]
        for origin in joint.findall("origin"):
            origin.attrib = {key: " ".join(text.split()) for key, text in origin.attrib.items()}
        free = moving.get(joint.attrib["name"])
        if free:
            joint.set("type", "prismatic" if free.kind == "prismatic" else "revolute")
            SubElement(joint, "axis", xyz=spaced(free.axis))
            SubElement(joint, "limit", effort="1", velocity="1")
        bare.append(joint)
    model = pin.buildModelFromXML(ElementTree.tostring(bare, encoding="unicode"))
    base_from_root = model.frames[model.getFrameId(robot.base_frame, pin.BODY)].placement.inverse()
    for number in range(1, model.njoints):
        if model.parents[number] == 0:
            model.jointPlacements[number] = base_from_root * model.jointPlacements[number]
    for frame in model.frames:
        if carrier(frame) == 0:
            frame.placement = base_from_root * frame.placement
    return model
