"""The robot's half of the MuJoCo model, from its URDF: bodies, servos and fingers."""

from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from arm_harness.errors import BadInput, unknown_name
from arm_harness.geometry import Floats
from arm_harness.robot.description import MOVING, Joint
from arm_harness.robot.profile import Robot
from arm_harness.robot.solids import link_solids
from arm_harness.worlds.sim.gl import mujoco
from arm_harness.worlds.sim.shapes import HIDDEN_GROUP

STIFFNESS_PER_EFFORT = 60.0
"""Servo gain for each unit of a joint's effort limit. Too low sags in contact; too high hits hard."""
SERVO_LAG_S = 0.04
"""Damping over stiffness. The servos cancel this lag by aiming ahead along the velocity."""
FINGER_GAIN_N_M = 500.0
HULL_COLOUR = (0.88, 0.88, 0.88, 1.0)


class Fingers:
    """The driven finger joint and those that mimic it, in the order of their servos."""

    def __init__(self, robot: Robot) -> None:
        joints, gripper = robot.description.joints, robot.gripper
        if gripper.joint not in joints:
            moving = [name for name, joint in joints.items() if joint.kind in MOVING]
            problem = unknown_name("joint", gripper.joint, moving)
            raise BadInput(f"to simulate {robot.name}, its URDF must hold the gripper: {problem}")
        followers = [each for each in joints.values() if each.mimic.leader == gripper.joint != each.name]
        self.joints = [joints[gripper.joint], *followers]
        multipliers = np.array([joint.mimic.multiplier for joint in self.joints])
        self._per_width = multipliers / gripper.width_per_joint
        self._closed = multipliers * gripper.closed_joint + [joint.mimic.offset for joint in self.joints]

    def at(self, widths_m: Floats | float) -> Floats:
        """The joints' values for a width, or (N, joints) for (N, 1) of them."""
        return np.asarray(self._closed + widths_m * self._per_width)

    def bodies(self, model: Any) -> set[int]:
        """Those that grip. A lone finger grips against a fixed jaw on the link that carries it."""
        links = [joint.child for joint in self.joints]
        if len(links) == 1:
            links.append(self.joints[0].parent)
        return {model.body(body_name(link)).id for link in links}


def robot_spec(robot: Robot) -> Any:
    """Its world frame is the robot's base frame."""
    fingers = _finger_joints(robot)
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(_plain_urdf(robot, fingers), encoding="unicode"))
    description = robot.description
    base_from_root = description.root_from(robot.base_frame, robot.rest_values()).inverse()
    root = spec.body(body_name(description.root))
    root.pos, root.quat = base_from_root.position_m, np.roll(base_from_root.quat, 1)
    _add_hulls(spec, robot)
    for body in spec.bodies:
        body.gravcomp = 1.0
    for geom in spec.geoms:
        if geom.contype:
            # The arm collides with the world; the limit gate keeps it off itself and the other arms.
            geom.contype, geom.conaffinity, geom.group = 0, 1, HIDDEN_GROUP
    for arm in robot.by_arm.values():
        _add_servos(spec, arm)
    for mimic in spec.equalities:
        mimic.solref = (0.01, 1.0)
    return spec


def _add_servos(spec: Any, arm: Robot) -> None:
    for name in arm.joints:
        joint = spec.joint(name)
        joint.armature = 0.1
        _add_servo(spec, name, STIFFNESS_PER_EFFORT * (joint.actfrcrange[1] or 50.0))
    # The gains are for a finger that slides half the width. This gives any other the same feel at its pad.
    gearing = (arm.gripper.width_per_joint / 2) ** 2
    for finger in Fingers(arm).joints:
        joint = spec.joint(finger.name)
        joint.armature, joint.frictionloss, joint.damping = 0.2 * gearing, 0.0, 0 * joint.damping
        _add_servo(spec, finger.name, FINGER_GAIN_N_M * gearing)


def _finger_joints(robot: Robot) -> list[Joint]:
    return [joint for arm in robot.by_arm.values() for joint in Fingers(arm).joints]


def place_at_rest(data: Any, robot: Robot) -> None:
    """The arms at home, with the grippers open."""
    values = robot.rest_values()
    for joint in (*robot.chain(), *_finger_joints(robot)):
        data.joint(joint.name).qpos = robot.description.value(joint, values)


def _plain_urdf(robot: Robot, fingers: list[Joint]) -> Element:
    """Without what MuJoCo cannot read or would misread: meshes, massless moving links, a link named world."""
    moving = (*robot.chain(), *fingers)
    urdf = robot.description.welded({joint.name for joint in moving}, robot.rest_values())
    for link in urdf.findall("link"):
        link[:] = [part for part in link if part.find("geometry/mesh") is None]
        if link.attrib["name"] in {joint.child for joint in moving} and not _has_mass(link):
            link[:] = [part for part in link if part.tag != "inertial"]
            inertial = SubElement(link, "inertial")
            SubElement(inertial, "mass", value="0.1")
            SubElement(inertial, "inertia", ixx="1e-4", iyy="1e-4", izz="1e-4", ixy="0", ixz="0", iyz="0")
    for pattern, key in (("link", "name"), ("joint/parent", "link"), ("joint/child", "link")):
        for element in urdf.findall(pattern):
            element.set(key, body_name(element.attrib[key]))
    options = {"discardvisual": "false", "fusestatic": "false", "balanceinertia": "true"}
    SubElement(SubElement(urdf, "mujoco"), "compiler", options)
    return urdf


def _has_mass(link: Element) -> bool:
    mass, inertia = link.find("inertial/mass"), link.find("inertial/inertia")
    if mass is None or inertia is None:
        return False
    return (
        min(float(mass.get("value", 0)), *(float(inertia.get(key, 0)) for key in ("ixx", "iyy", "izz"))) > 0
    )


def body_name(link: str) -> str:
    return "urdf_world" if link == "world" else link


def _add_hulls(spec: Any, robot: Robot) -> None:
    """Each collision mesh as its convex hull, which is also what the cameras see."""
    for link in robot.description.links:
        for i, solid in enumerate(link_solids(robot.description, link)):
            if solid.kind == "mesh":
                mesh = spec.add_mesh(name=f"{link}/{i}", uservert=solid.corners_m.ravel())
                at = {"pos": solid.origin.position_m, "quat": np.roll(solid.origin.quat, 1)}
                hull = {"type": mujoco.mjtGeom.mjGEOM_MESH, "meshname": mesh.name, "rgba": HULL_COLOUR, **at}
                spec.body(body_name(link)).add_geom(**hull)
                spec.body(body_name(link)).add_geom(contype=0, conaffinity=0, **hull)


def _add_servo(spec: Any, joint: str, gain: float) -> None:
    servo = spec.add_actuator(name=joint, target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    servo.set_to_position(kp=gain, kv=gain * SERVO_LAG_S)
