"""Three RGB cameras, and the slightly wrong calibration that they report."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from arm_harness.core.geometry import Floats, Pose
from arm_harness.core.observation import Pixels
from arm_harness.robot.profile import Robot
from arm_harness.settings.task import LayoutSpec
from arm_harness.sim.gl import mujoco, open_context
from arm_harness.util.rng import keyed_rng

IMAGE_PX = 224


@dataclass(frozen=True, eq=False)
class Mount:
    """A camera's optical frame in the tool frame when `on_tool`, otherwise in the base frame."""

    name: str
    on_tool: bool
    pose: Pose
    field_of_view_deg: float

    @cached_property
    def intrinsics(self) -> Floats:
        focal, centre = IMAGE_PX / 2 / math.tan(math.radians(self.field_of_view_deg) / 2), (IMAGE_PX - 1) / 2
        return np.array([[focal, 0, centre], [0, focal, centre], [0, 0, 1.0]])


def _looking(eye_m: tuple[float, ...], at_m: tuple[float, ...], up: tuple[float, ...]) -> Pose:
    forward = np.subtract(at_m, eye_m)
    right = np.cross(forward, up)
    axes = np.array([right, np.cross(forward, right), forward])
    return Pose.from_matrix(eye_m, (axes / np.linalg.norm(axes, axis=1, keepdims=True)).T)


MOUNTS = (
    Mount("front", False, _looking((1.12, 0.0, 0.56), (0.5, 0.0, 0.05), (0, 0, 1)), 44.0),
    Mount("side", False, _looking((0.5, -0.74, 0.42), (0.5, 0.0, 0.06), (0, 0, 1)), 42.0),
    Mount("wrist", True, _looking((0.075, 0.0, -0.05), (0.0, 0.0, 0.06), (1, 0, 0)), 80.0),
)


def add_cameras(spec: Any, robot: Robot) -> None:
    spec.visual.global_.offwidth, spec.visual.global_.offheight = IMAGE_PX, IMAGE_PX * len(MOUNTS)
    spec.stat.extent, spec.visual.map.znear, spec.visual.map.zfar = 1.0, 0.02, 20.0
    for mount in MOUNTS:
        # A MuJoCo camera looks along -z with y up: the optical frame turned half way about x.
        x, y, z, w = (mount.pose @ Pose.down(np.zeros(3))).quat
        parent = spec.body(robot.tool_frame) if mount.on_tool else spec.worldbody
        parent.add_camera(
            name=mount.name, pos=mount.pose.position_m, quat=(w, x, y, z), fovy=mount.field_of_view_deg
        )


def reported_mounts(layout: LayoutSpec, seed: int) -> tuple[Mount, ...]:
    """Each camera off by exactly the task's calibration error, in a random direction."""
    rng = keyed_rng(seed, "calibration")
    mounts = []
    for mount in MOUNTS:
        shift, axis = (each / np.linalg.norm(each) for each in rng.normal(size=(2, 3)))
        turn = Rotation.from_rotvec(axis * math.radians(layout.calibration_deg))
        error = Pose(shift * layout.calibration_m, turn.as_quat())
        mounts.append(Mount(mount.name, mount.on_tool, mount.pose @ error, mount.field_of_view_deg))
    return tuple(mounts)


class Renderer:
    """Use it from one thread."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._gl = open_context(IMAGE_PX, IMAGE_PX * len(MOUNTS))
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene = mujoco.MjvScene(model, maxgeom=2000)
        for flag in ("SHADOW", "REFLECTION", "SKYBOX", "HAZE"):
            self._scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{flag}")] = 0
        self._options = mujoco.MjvOption()
        self._camera = mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        self._ids = [model.camera(mount.name).id for mount in MOUNTS]

    def render(self, data: Any) -> tuple[Pixels, ...]:
        """One upright picture for each of MOUNTS."""
        self._gl.make_current()
        everything = mujoco.mjtCatBit.mjCAT_ALL
        for row, camera_id in enumerate(self._ids):
            self._camera.fixedcamid = camera_id
            mujoco.mjv_updateScene(
                self._model, data, self._options, None, self._camera, everything, self._scene
            )
            mujoco.mjr_render(
                mujoco.MjrRect(0, row * IMAGE_PX, IMAGE_PX, IMAGE_PX), self._scene, self._context
            )
        sheet = np.empty((len(MOUNTS), IMAGE_PX, IMAGE_PX, 3), dtype=np.uint8)
        whole = mujoco.MjrRect(0, 0, IMAGE_PX, IMAGE_PX * len(MOUNTS))
        mujoco.mjr_readPixels(sheet.reshape(-1, IMAGE_PX, 3), None, whole, self._context)
        return tuple(np.ascontiguousarray(picture[::-1]) for picture in sheet)

    def close(self) -> None:
        self._gl.make_current()
        self._context.free()
        self._gl.free()
