"""Builds the MuJoCo model from the robot's URDF and the task file."""

from typing import Any
from xml.etree import ElementTree

import numpy as np

from arm_harness.control.robot import Robot
from arm_harness.errors import BadInput, one_line
from arm_harness.settings.files import read_text
from arm_harness.sim.cameras import add_cameras
from arm_harness.sim.gl import mujoco
from arm_harness.sim.shapes import HIDDEN_GROUP, add_shape
from arm_harness.task import Task

STEP_NS = 5_000_000
STIFFNESS_PER_EFFORT = 60.0
"""Servo gain for each unit of a joint's effort limit. Too low sags in contact; too high hits hard."""
SERVO_LAG_S = 0.04
"""Damping over stiffness. The servos cancel this lag by aiming ahead along the velocity."""
FINGER_GAIN_N_M = 500.0
LIGHT = 0.5
TABLE_COLOUR = (0.62, 0.55, 0.46, 1.0)
FLOOR_COLOUR = (0.31, 0.27, 0.23, 1.0)
MAX_SCENE_BYTES = 5_000_000


def build_model(task: Task, robot: Robot) -> Any:
    try:
        spec = _robot_spec(robot)
        _add_room(spec)
        add_cameras(spec, robot)
        if task.scene:
            _attach_scene(spec, task)
        _add_objects(spec, task)
        for geom in spec.geoms:
            # MuJoCo's soft default contacts let a held object creep out of the fingers.
            geom.condim, geom.solref = 4, (0.01, 1.0)
            geom.solimp = (0.95, 0.99, 0.001, 0.5, 2.0)
        return spec.compile()
    except (ValueError, ElementTree.ParseError) as error:
        raise BadInput(f"cannot build the scene of {task.name} for {robot.name}: {one_line(error)}") from error


def finger_joints(robot: Robot) -> dict[str, float]:
    """The driven finger joint and those that mimic it, each with its multiplier."""
    joints = {robot.gripper.joint: 1.0}
    for joint in ElementTree.fromstring(robot.urdf_text()).findall("joint"):
        mimic = joint.find("mimic")
        if mimic is not None and mimic.get("joint") == robot.gripper.joint:
            joints[joint.attrib["name"]] = float(mimic.get("multiplier", 1.0))
    return joints


def _robot_spec(robot: Robot) -> Any:
    urdf = ElementTree.fromstring(robot.urdf_text())
    options = ElementTree.SubElement(urdf, "mujoco")
    ElementTree.SubElement(options, "compiler", discardvisual="false", fusestatic="false")
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(urdf, encoding="unicode"))
    spec.option.timestep = STEP_NS / 1e9
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
    for body in spec.bodies:
        body.gravcomp = 1.0
    for geom in spec.geoms:
        if geom.contype:
            # The arm collides with the world; the limit gate keeps it from colliding with itself.
            geom.contype, geom.conaffinity, geom.group = 0, 1, HIDDEN_GROUP
    for name in robot.joints:
        joint = spec.joint(name)
        joint.armature = 0.1
        _add_servo(spec, name, STIFFNESS_PER_EFFORT * (joint.actfrcrange[1] or 50.0))
    for name in finger_joints(robot):
        spec.joint(name).armature = 0.2
        _add_servo(spec, name, FINGER_GAIN_N_M)
    for mimic in spec.equalities:
        mimic.solref = (0.01, 1.0)
    return spec


def _add_servo(spec: Any, joint: str, gain: float) -> None:
    servo = spec.add_actuator(name=joint, target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    servo.set_to_position(kp=gain, kv=gain * SERVO_LAG_S)


def _add_room(spec: Any) -> None:
    world, kinds = spec.worldbody, mujoco.mjtGeom
    world.add_geom(
        name="table", type=kinds.mjGEOM_BOX, size=(0.5, 0.4, 0.02), pos=(0.3, 0, -0.02), rgba=TABLE_COLOUR
    )
    world.add_geom(name="floor", type=kinds.mjGEOM_PLANE, size=(20, 20, 40), pos=(0, 0, -0.7), rgba=FLOOR_COLOUR)
    world.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        dir=(-0.35, 0.25, -1.0),
        diffuse=np.full(3, LIGHT),
        ambient=np.full(3, LIGHT),
        specular=np.zeros(3),
        castshadow=False,
    )
    spec.visual.headlight.active = 0
    quality = spec.visual.quality
    quality.offsamples, quality.shadowsize = 0, 0
    quality.numslices, quality.numstacks, quality.numquads = 24, 2, 1


def _attach_scene(spec: Any, task: Task) -> None:
    assert task.scene is not None
    text = read_text(task.scene, MAX_SCENE_BYTES)
    scene = mujoco.MjSpec.from_string(text)
    scene.modelfiledir = f"{task.scene.parent}/"
    spec.attach(scene, frame=spec.worldbody.add_frame(), prefix="")


def _add_objects(spec: Any, task: Task) -> None:
    sizes = {each.name: each.size_m for each in task.objects}
    holes = {goal.target: sizes[goal.object][0] + goal.clearance_m for goal in task.goals}
    for each in task.objects:
        thing = each.thing
        body = spec.body(each.name)
        if body is None:
            body = spec.worldbody.add_body(name=each.name)
            add_shape(body, thing, holes.get(each.name, each.size_m[0] / 2))
            for geom in body.geoms:
                geom.mass = each.mass_kg / len(body.geoms)
        elif not task.scene or body.parent.name != "world":
            raise ValueError(f"object {each.name!r} must be a top-level body of the scene, not part of another")
        if thing.fixed:
            body.mocap = True
        elif not body.joints:
            body.add_freejoint()
