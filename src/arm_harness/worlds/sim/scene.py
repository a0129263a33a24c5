"""Builds the MuJoCo model from the robot's URDF and the task file."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from arm_harness.errors import BadInput, one_line
from arm_harness.robot.profile import Robot
from arm_harness.settings.scene_file import read_scene
from arm_harness.settings.task import Task
from arm_harness.worlds.sim.cameras import add_cameras
from arm_harness.worlds.sim.gl import mujoco
from arm_harness.worlds.sim.lights import add_light, share_light
from arm_harness.worlds.sim.mounts import true_mounts
from arm_harness.worlds.sim.robot_model import robot_spec
from arm_harness.worlds.sim.shapes import add_shape
from arm_harness.worlds.sim.sheets import add_sheets

STEP_NS = 5_000_000
TABLE_HALF_M = 0.02
FLOOR_DEPTH_M = 0.7
TABLE_COLOUR = (0.62, 0.55, 0.46, 1.0)
FLOOR_COLOUR = (0.31, 0.27, 0.23, 1.0)


def build_model(task: Task, robot: Robot) -> Any:
    table_z_m = robot.limits.table_top_m
    if task.objects and table_z_m is None:
        raise BadInput(
            f"{robot.name} has no table to put the objects of {task.name} on; put them in its scene"
        )
    try:
        spec = robot_spec(robot)
        spec.option.timestep = STEP_NS / 1e9
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
        _add_room(spec, robot)
        add_light(spec)
        add_cameras(spec, true_mounts(robot), [arm.tool_frame for arm in robot.by_arm.values()])
        if task.scene:
            _attach_scene(spec, task.scene)
        _add_objects(spec, task)
        add_sheets(spec, task, table_z_m or 0.0)
        for geom in spec.geoms:
            # MuJoCo's soft default contacts let a held object creep out of the fingers.
            geom.condim, geom.solref = 4, (0.01, 1.0)
            geom.solimp = (0.95, 0.99, 0.001, 0.5, 2.0)
        return spec.compile()
    except ValueError as error:
        raise BadInput(
            f"cannot build the scene of {task.name} for {robot.name}: {one_line(error)}"
        ) from error


def _add_room(spec: Any, robot: Robot) -> None:
    limits = robot.limits
    world, kinds, top_m = spec.worldbody, mujoco.mjtGeom, limits.table_top_m
    if top_m is not None:
        low_m, high_m = limits.table_extent_m((-0.2, -0.4), (0.8, 0.4))
        if robot.arms:  # Those corners suit an arm that stands at the origin.
            low_m = np.minimum(low_m, limits.workspace_low_m[:2])
            high_m = np.maximum(high_m, limits.workspace_high_m[:2])
        centre_m = (*np.round((low_m + high_m) / 2, 9), top_m - TABLE_HALF_M)
        half_m = (*(high_m - low_m) / 2, TABLE_HALF_M)
        world.add_geom(name="table", type=kinds.mjGEOM_BOX, size=half_m, pos=centre_m, rgba=TABLE_COLOUR)
    floor_m = (0, 0, min(top_m or 0.0, 0.0) - FLOOR_DEPTH_M)
    world.add_geom(name="floor", type=kinds.mjGEOM_PLANE, size=(20, 20, 40), pos=floor_m, rgba=FLOOR_COLOUR)
    quality = spec.visual.quality
    quality.offsamples, quality.shadowsize = 0, 0
    quality.numslices, quality.numstacks, quality.numquads = 24, 2, 1


def _attach_scene(spec: Any, path: Path) -> None:
    scene = mujoco.MjSpec.from_string(read_scene(path))
    scene.modelfiledir = f"{path.parent}/"
    share_light(spec, scene, path)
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
