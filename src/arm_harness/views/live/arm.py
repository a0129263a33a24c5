"""The robot in the 3D scene, from its URDF's own shapes."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import trimesh

from arm_harness.errors import BadInput
from arm_harness.geometry import Floats, Pose
from arm_harness.robot.description import Description, Joint
from arm_harness.robot.packages import find_file
from arm_harness.robot.profile import Robot

GREY = (190, 194, 202)
OPACITY = 0.35
"""The paths lie between the fingers, so the arm must not hide them."""


class DrawnRobot:
    """Each link is a frame inside its parent's, so that only the joints have to be sent."""

    def __init__(self, scene: Any, robot: Robot) -> None:
        self._robot, self._arms, self._description = robot, robot.by_arm.values(), robot.description
        self._values = robot.rest_values()
        description = robot.description
        root_from_base = description.root_from(robot.base_frame, self._values)
        self.root = scene.add_frame("/arm", show_axes=False)
        place(self.root, root_from_base.inverse())
        numbers = {link: str(number) for number, link in enumerate(description.links)}
        self._frames: dict[Joint, Any] = {}
        for link in sorted(description.links, key=lambda each: len(description.down_to(each))):
            joints = description.down_to(link)
            node = "/".join(["/arm", *(numbers[joint.child] for joint in joints)])
            if joints:
                self._frames[joints[-1]] = scene.add_frame(node, show_axes=False)
            for index, mesh in enumerate(_link_meshes(description, link)):
                scene.add_mesh_simple(
                    f"{node}/shape{index}",
                    mesh.vertices,
                    mesh.faces,
                    color=GREY,
                    opacity=OPACITY,
                    flat_shading=True,
                )
        self._place_links()

    @property
    def tools(self) -> list[Pose]:
        base_from_root = self._description.root_from(self._robot.base_frame, self._values).inverse()
        return [
            base_from_root @ self._description.root_from(arm.tool_frame, self._values) for arm in self._arms
        ]

    def move(self, joints_rad: Floats, widths_m: Sequence[float]) -> None:
        names = (name for arm in self._arms for name in arm.joints)
        self._values.update(zip(names, joints_rad.tolist(), strict=True))
        for arm, width_m in zip(self._arms, widths_m, strict=True):
            self._values[arm.gripper.joint] = arm.gripper.joint_of(width_m)
        self._place_links()

    def _place_links(self) -> None:
        for joint, frame in self._frames.items():
            place(frame, joint.parent_from_child(self._description.value(joint, self._values)))


def place(node: Any, pose: Pose) -> None:
    node.position, node.wxyz = pose.position_m, np.roll(pose.quat, 1)


def _link_meshes(description: Description, link: str) -> list[Any]:
    """Its visual shapes or, if trimesh cannot read one of those, its collision shapes."""
    for tag in ("visual", "collision"):
        with suppress(BadInput, ImportError, NotImplementedError, ValueError):
            meshes = [_mesh(description, link, each) for each in description.links[link].findall(tag)]
            if meshes:
                return meshes
    return []


def _mesh(description: Description, link: str, element: Element) -> Any:
    shape = element.find("geometry/*")
    if shape is None:
        raise ValueError("no geometry")
    (radius,), (length,) = (description.numbers(shape, key, (0,), link) for key in ("radius", "length"))
    if shape.tag == "mesh":
        mesh = trimesh.load_mesh(find_file(shape.get("filename", ""), description.path))
        mesh.vertices = mesh.vertices * description.numbers(shape, "scale", (1, 1, 1), link)
    elif shape.tag == "box":
        mesh = trimesh.creation.box(description.numbers(shape, "size", (0, 0, 0), link))
    elif shape.tag == "sphere":
        mesh = trimesh.creation.icosphere(subdivisions=2, radius=radius)
    else:
        mesh = trimesh.creation.cylinder(radius, length)
    origin = description.origin(element, link)
    mesh.vertices = mesh.vertices @ origin.rotation.T + origin.position_m
    return mesh
