"""The one observation. Student, teacher and arbiter get this and nothing else."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from arm_harness.errors import ArmFault, BadInput, unknown_name
from arm_harness.geometry import Floats, Pose

Pixels: TypeAlias = NDArray[np.uint8]

CAMERAS = ("front", "side", "wrist")
MAX_STATE_VALUES = 4096
IMAGE_PX = 224
"""The side of the pictures that a student gets in our simulator."""


@dataclass(frozen=True, eq=False)
class CameraImage:
    """An upright (height, width, 3) RGB picture, with its calibration if it has one.

    `intrinsics` is the 3x3 pinhole matrix, with pixel centres at whole numbers. The camera frame is
    optical: x right, y down, z forward. As in ROS, zero intrinsics mean that the camera is not calibrated.
    `depth_m` is empty, or has each pixel's distance along z, with 0 or NaN where there is no reading.
    """

    name: str
    rgb: Pixels
    intrinsics: Floats
    base_from_camera: Pose
    depth_m: Floats = field(default_factory=lambda: np.zeros((0, 0)))

    @staticmethod
    def uncalibrated(name: str, rgb: Pixels) -> "CameraImage":
        return CameraImage(name, rgb, np.zeros((3, 3)), Pose(np.zeros(3), np.array([0.0, 0.0, 0.0, 1.0])))

    @property
    def calibrated(self) -> bool:
        return bool(self.intrinsics[0, 0] > 0)

    def project(self, points_m: Floats) -> tuple[Floats, Floats]:
        """The pixels (N, 2) and depths (N,) of (N, 3) points in the base frame."""
        local = (points_m - self.base_from_camera.position_m) @ self.base_from_camera.rotation
        depth_m = local[:, 2]
        return (local @ self.intrinsics.T)[:, :2] / np.maximum(depth_m, 1e-4)[:, None], depth_m


@dataclass(frozen=True, eq=False)
class JointReading:
    """Measured joints in the profile's order, and each gripper's full width."""

    stamp_ns: int
    joints_rad: Floats
    speeds_rad_s: Floats
    widths_m: tuple[float, ...]

    def of_joints(self, columns: slice | list[int]) -> "JointReading":
        return JointReading(
            self.stamp_ns, self.joints_rad[columns], self.speeds_rad_s[columns], self.widths_m
        )


@dataclass(frozen=True, eq=False)
class ArmState:
    """Where one arm is, or is told to be. Joints are in the profile's order, and a world may not tell them.

    The only arm of a rig has no name.
    """

    tool: Pose
    width_m: float
    joints_rad: Floats = field(default_factory=lambda: np.zeros(0))
    joint_speeds_rad_s: Floats = field(default_factory=lambda: np.zeros(0))
    name: str = ""
    joint_names: tuple[str, ...] = ()

    @staticmethod
    def unknown() -> "ArmState":
        """For a world whose state is only a vector."""
        return ArmState(Pose.unknown(), math.nan)

    @property
    def known(self) -> bool:
        return self.tool.known


def arm_index(arms: Sequence[ArmState], name: str) -> int:
    """Which arm has this name. A rig's only arm need not be named. Raises BadInput."""
    names = [arm.name for arm in arms]
    if name in names:
        return names.index(name)
    if len(arms) > 1:
        listed = ", ".join(names)
        raise BadInput(unknown_name("arm", name, names) if name else f"name the arm: one of {listed}")
    if name:
        raise BadInput(f"there is no arm {name[:80]!r}: this rig has one arm, so name none")
    return 0


def only_arm(arms: Sequence[ArmState]) -> ArmState:
    """For code that is written for one arm. It raises where there are several, and so overlooks none."""
    if len(arms) > 1:
        raise BadInput(f"this rig has the arms {', '.join(arm.name for arm in arms)}; read `arms`, not `arm`")
    return arms[0] if arms else ArmState.unknown()


@dataclass(frozen=True, eq=False)
class Observation:
    """`tick` counts 50 ms steps from the episode's start; `id` counts its observations.

    A foreign world counts its own steps, and gives its own `state` vector. It has `arms` only if its profile
    says where they are. `instruction` is empty unless the teacher has reworded the task's for the student,
    or the world has given another.
    """

    id: int
    tick: int
    stamp_ns: int
    arms: tuple[ArmState, ...]
    images: tuple[CameraImage, ...]
    state: Floats = field(default_factory=lambda: np.zeros(0))
    instruction: str = ""

    @property
    def arm(self) -> ArmState:
        return only_arm(self.arms)

    def image(self, name: str) -> CameraImage:
        for image in self.images:
            if image.name == name:
                return image
        raise ArmFault(unknown_name("camera", name, (image.name for image in self.images)))
