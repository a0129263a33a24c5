"""Builds the MuJoCo model from the robot's URDF and the task file."""

import warnings
from typing import Any

import numpy as np

from arm_harness.core.errors import BadInput, one_line
from arm_harness.robot.profile import Robot
from arm_harness.settings.task import Task
from arm_harness.sim.cameras import add_cameras
from arm_harness.sim.cover import add_covers
from arm_harness.sim.gl import mujoco
from arm_harness.sim.robot_model import robot_spec
from arm_harness.sim.shapes import add_shape
from arm_harness.util.files import read_text

STEP_NS = 5_000_000
LIGHT = 0.5
TABLE_COLOUR = (0.62, 0.55, 0.46, 1.0)
FLOOR_COLOUR = (0.31, 0.27, 0.23, 1.0)
MAX_SCENE_BYTES = 5_000_000


def build_model(task: Task, robot: Robot) -> Any:
    try:
        spec = robot_spec(robot)
        spec.option.timestep = STEP_NS / 1e9
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
        _add_room(spec)
        add_cameras(spec, robot)
        if task.scene:
            _attach_scene(spec, task)
        _add_objects(spec, task)
        add_covers(spec, task)
        for geom in spec.geoms:
            # MuJoCo's soft default contacts let a held object creep out of the fingers.
            geom.condim, geom.solref = 4, (0.01, 1.0)
            geom.solimp = (0.95, 0.99, 0.001, 0.5, 2.0)
        return spec.compile()
    except ValueError as error:
        raise BadInput(
            f"cannot build the scene of {task.name} for {robot.name}: {one_line(error)}"
        ) from error


def _add_room(spec: Any) -> None:
    world, kinds = spec.worldbody, mujoco.mjtGeom
    world.add_geom(
        name="table", type=kinds.mjGEOM_BOX, size=(0.5, 0.4, 0.02), pos=(0.3, 0, -0.02), rgba=TABLE_COLOUR
    )
    world.add_geom(
        name="floor", type=kinds.mjGEOM_PLANE, size=(20, 20, 40), pos=(0, 0, -0.7), rgba=FLOOR_COLOUR
    )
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
    # With no prefix the task can name the scene's bodies. MuJoCo's warning is only about saving.
    warnings.filterwarnings("ignore", message="Attaching a spec with an empty prefix")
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
            raise ValueError(
                f"object {each.name!r} must be a top-level body of the scene, not part of another"
            )
        if thing.fixed:
            body.mocap = True
        elif not body.joints:
            body.add_freejoint()
