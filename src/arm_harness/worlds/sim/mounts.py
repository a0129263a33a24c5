"""Where the profile's cameras stand in the simulator, and the slightly wrong calibration that they report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from arm_harness.errors import BadInput, unknown_name
from arm_harness.geometry import Floats, Pose
from arm_harness.observation import IMAGE_PX, CameraImage, Pixels
from arm_harness.robot.profile import Robot
from arm_harness.robot.simulated import CameraPlace
from arm_harness.settings.task import LayoutSpec
from arm_harness.util.rng import keyed_rng

STANDARD_PLACES = {
    "front": CameraPlace(eye_m=(1.12, 0.0, 0.56), look_at_m=(0.5, 0.0, 0.05), field_of_view_deg=44),
    "side": CameraPlace(eye_m=(0.5, -0.74, 0.42), look_at_m=(0.5, 0.0, 0.06), field_of_view_deg=42),
    "wrist": CameraPlace(
        eye_m=(0.075, 0.0, -0.05),
        look_at_m=(0.0, 0.0, 0.06),
        up=(1, 0, 0),
        on_tool=True,
        field_of_view_deg=80,
    ),
}
"""Heights count from the table."""


@dataclass(frozen=True, eq=False)
class Mount:
    """A camera's optical frame: when `on_tool` in that `arm`'s tool frame, otherwise in the base frame."""

    name: str
    on_tool: bool
    pose: Pose
    field_of_view_deg: float
    calibrated: bool = True
    image_px: int = IMAGE_PX
    arm: int = 0

    @cached_property
    def intrinsics(self) -> Floats:
        focal_px = self.image_px / 2 / math.tan(math.radians(self.field_of_view_deg) / 2)
        centre_px = (self.image_px - 1) / 2
        return np.array([[focal_px, 0, centre_px], [0, focal_px, centre_px], [0, 0, 1.0]])

    def base_from_camera(self, tools: Sequence[Pose]) -> Pose:
        return tools[self.arm] @ self.pose if self.on_tool else self.pose

    def image(self, rgb: Pixels, tools: Sequence[Pose]) -> CameraImage:
        if not self.calibrated:
            return CameraImage.uncalibrated(self.name, rgb)
        return CameraImage(self.name, rgb, self.intrinsics, self.base_from_camera(tools))


def true_mounts(robot: Robot, image_px: int = IMAGE_PX) -> tuple[Mount, ...]:
    """One for each camera of the profile, in its order."""
    places = _standard_places(robot) | robot.simulated.cameras
    arms = {"": 0} | {name: number for number, name in enumerate(robot.by_arm)}
    for name, place in places.items():
        if place.arm not in arms:
            raise BadInput(f"simulated.cameras.{name}: {unknown_name('arm', place.arm, filter(None, arms))}")
    return tuple(
        Mount(
            name=camera.name,
            on_tool=places[camera.name].on_tool,
            pose=places[camera.name].pose,
            field_of_view_deg=places[camera.name].field_of_view_deg,
            calibrated=camera.calibrated,
            image_px=image_px,
            arm=arms[places[camera.name].arm],
        )
        for camera in robot.cameras
    )


def reported_mounts(mounts: tuple[Mount, ...], layout: LayoutSpec, seed: int) -> tuple[Mount, ...]:
    """Each camera off by exactly the task's calibration error, in a random direction."""
    rng = keyed_rng(seed, "calibration")
    reported = []
    for mount in mounts:
        shift, axis = (each / np.linalg.norm(each) for each in rng.normal(size=(2, 3)))
        turn = Rotation.from_rotvec(axis * math.radians(layout.calibration_deg))
        error = Pose(shift * layout.calibration_m, turn.as_quat())
        reported.append(replace(mount, pose=mount.pose @ error))
    return tuple(reported)


def _standard_places(robot: Robot) -> dict[str, CameraPlace]:
    """A camera that the profile does not place takes the place in its name, or else the first free one."""
    table_m = robot.limits.table_top_m or 0.0
    free = {name: place.raised(table_m) for name, place in STANDARD_PLACES.items()}
    unplaced = [camera.name for camera in robot.cameras if camera.name not in robot.simulated.cameras]
    places = {name: free.pop(name) for name in unplaced if name in free}
    for name in unplaced:
        for standard in list(free):
            if standard in name.lower() and name not in places:
                places[name] = free.pop(standard)
    for name in (name for name in unplaced if name not in places):
        if not free:
            raise BadInput(f"to simulate {robot.name}, say where {name} stands under simulated.cameras")
        places[name] = free.pop(next(iter(free)))
    return places
