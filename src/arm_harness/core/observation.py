"""The one observation. Student, teacher and arbiter get this and nothing else."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from arm_harness.core.errors import ArmFault, unknown_name
from arm_harness.core.geometry import Floats, Pose

Pixels: TypeAlias = NDArray[np.uint8]

CAMERAS = ("front", "side", "wrist")


@dataclass(frozen=True, eq=False)
class CameraImage:
    """An upright (height, width, 3) RGB picture with its calibration.

    `intrinsics` is the 3x3 pinhole matrix, with pixel centres at whole numbers. The camera frame is
    optical: x right, y down, z forward.
    """

    name: str
    rgb: Pixels
    intrinsics: Floats
    base_from_camera: Pose

    def project(self, points_m: Floats) -> tuple[Floats, Floats]:
        """The pixels (N, 2) and depths (N,) of (N, 3) points in the base frame."""
        local = (points_m - self.base_from_camera.position_m) @ self.base_from_camera.rotation
        depth_m = local[:, 2]
        return (local @ self.intrinsics.T)[:, :2] / np.maximum(depth_m, 1e-4)[:, None], depth_m


@dataclass(frozen=True, eq=False)
class ArmState:
    """What the arm's sensors measure. Joints are in the profile's order."""

    tool: Pose
    width_m: float
    joints_rad: Floats
    joint_speeds_rad_s: Floats


@dataclass(frozen=True, eq=False)
class Observation:
    """`tick` counts 50 ms steps from the episode's start; `id` counts its observations."""

    id: int
    tick: int
    stamp_ns: int
    arm: ArmState
    images: tuple[CameraImage, ...]

    def image(self, name: str) -> CameraImage:
        for image in self.images:
            if image.name == name:
                return image
        raise ArmFault(unknown_name("camera", name, (image.name for image in self.images)))
