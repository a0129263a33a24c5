"""Renders the simulator's cameras."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from arm_harness.geometry import Pose
from arm_harness.observation import IMAGE_PX, Pixels
from arm_harness.worlds.sim.gl import mujoco, open_context
from arm_harness.worlds.sim.mounts import Mount


def add_cameras(spec: Any, mounts: Sequence[Mount], tool_frames: Sequence[str]) -> None:
    spec.stat.extent, spec.visual.map.znear, spec.visual.map.zfar = 1.0, 0.02, 20.0
    for mount in mounts:
        # A MuJoCo camera looks along -z with y up: the optical frame turned half way about x.
        x, y, z, w = (mount.pose @ Pose.down(np.zeros(3))).quat
        parent = spec.body(tool_frames[mount.arm]) if mount.on_tool else spec.worldbody
        parent.add_camera(
            name=mount.name, pos=mount.pose.position_m, quat=(w, x, y, z), fovy=mount.field_of_view_deg
        )


class Renderer:
    """Use it from one thread."""

    def __init__(self, model: Any, mounts: Sequence[Mount]) -> None:
        self._model = model
        self._image_px = mounts[0].image_px
        largest_px = max(self._image_px, IMAGE_PX)
        model.vis.global_.offwidth, model.vis.global_.offheight = largest_px, largest_px * len(mounts)
        self._gl = open_context(largest_px, largest_px * len(mounts))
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
        factor, remainder = divmod(self._image_px, IMAGE_PX)
        oversampled = factor > 1 and factor % 2 == 1 and remainder == 0
        pictures = []
        for row, camera_id in enumerate(self._ids):
            self._camera.fixedcamid = camera_id
            mujoco.mjv_updateScene(
                self._model, data, self._options, None, self._camera, everything, self._scene
            )
            picture = self._draw(row, self._image_px)
            if oversampled:
                # These pixels see the same rays at both sizes. Copying them settles the few that round
                # differently, so that a student which is given them alone sees just what it always does.
                picture[factor // 2 :: factor, factor // 2 :: factor] = self._draw(row, IMAGE_PX)
            pictures.append(picture)
        return tuple(pictures)

    def _draw(self, row: int, side_px: int) -> Pixels:
        viewport = mujoco.MjrRect(0, row * side_px, side_px, side_px)
        mujoco.mjr_render(viewport, self._scene, self._context)
        upside_down = np.empty((side_px, side_px, 3), dtype=np.uint8)
        mujoco.mjr_readPixels(upside_down, None, viewport, self._context)
        return np.ascontiguousarray(upside_down[::-1])

    def close(self) -> None:
        self._gl.make_current()
        self._context.free()
        self._gl.free()
