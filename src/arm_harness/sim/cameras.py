"""Renders the simulator's cameras."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from arm_harness.core.geometry import Pose
from arm_harness.core.observation import Pixels
from arm_harness.sim.gl import mujoco, open_context
from arm_harness.sim.mounts import IMAGE_PX, Mount


def add_cameras(spec: Any, mounts: Sequence[Mount], tool_frame: str) -> None:
    spec.visual.global_.offwidth, spec.visual.global_.offheight = IMAGE_PX, IMAGE_PX * len(mounts)
    spec.stat.extent, spec.visual.map.znear, spec.visual.map.zfar = 1.0, 0.02, 20.0
    for mount in mounts:
        # A MuJoCo camera looks along -z with y up: the optical frame turned half way about x.
        x, y, z, w = (mount.pose @ Pose.down(np.zeros(3))).quat
        parent = spec.body(tool_frame) if mount.on_tool else spec.worldbody
        parent.add_camera(
            name=mount.name, pos=mount.pose.position_m, quat=(w, x, y, z), fovy=mount.field_of_view_deg
        )


class Renderer:
    """Use it from one thread."""

    def __init__(self, model: Any, mounts: Sequence[Mount]) -> None:
        self._model = model
        self._gl = open_context(IMAGE_PX, IMAGE_PX * len(mounts))
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene = mujoco.MjvScene(model, maxgeom=2000)
        for flag in ("SHADOW", "REFLECTION", "SKYBOX", "HAZE"):
            self._scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{flag}")] = 0
        self._options = mujoco.MjvOption()
        self._camera = mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        self._ids = [model.camera(mount.name).id for mount in mounts]

    def render(self, data: Any) -> tuple[Pixels, ...]:
        """One upright picture for each mount."""
        self._gl.make_current()
        everything = mujoco.mjtCatBit.mjCAT_ALL
        sheet = np.empty((len(self._ids), IMAGE_PX, IMAGE_PX, 3), dtype=np.uint8)
        for row, camera_id in enumerate(self._ids):
            self._camera.fixedcamid = camera_id
            mujoco.mjv_updateScene(
                self._model, data, self._options, None, self._camera, everything, self._scene
            )
            viewport = mujoco.MjrRect(0, row * IMAGE_PX, IMAGE_PX, IMAGE_PX)
            mujoco.mjr_render(viewport, self._scene, self._context)
            mujoco.mjr_readPixels(sheet[row], None, viewport, self._context)
        return tuple(np.ascontiguousarray(picture[::-1]) for picture in sheet)

    def close(self) -> None:
        self._gl.make_current()
        self._context.free()
        self._gl.free()
