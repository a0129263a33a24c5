"""A robot profile's `cameras`, and its `ros:` section: where driver and cameras are in the ROS graph."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from arm_harness.observation import CAMERAS
from arm_harness.settings.files import Section


def _valid_name(name: str) -> str:
    if name and not re.fullmatch(r"/|/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
        raise ValueError(f"{name!r} is not a ROS name: use letters, digits and _, with / between the parts")
    return name


OptionalName = Annotated[str, Field(max_length=200), AfterValidator(_valid_name)]
RosName = Annotated[OptionalName, Field(min_length=1)]


MAX_CAMERAS = 16


class Camera(Section):
    """One item of a profile's `cameras`. A bare name stands for a calibrated camera."""

    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$", max_length=40)
    calibrated: bool = True
    """Without calibration only its images are read: it needs no CameraInfo and no place in TF."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given


def _named_once(cameras: tuple[Camera, ...]) -> tuple[Camera, ...]:
    names = [camera.name for camera in cameras]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"{name!r} is listed twice")
    return cameras


Cameras = Annotated[tuple[Camera, ...], Field(max_length=MAX_CAMERAS), AfterValidator(_named_once)]
DEFAULT_CAMERAS = tuple(Camera(name=name) for name in CAMERAS)


class CameraWiring(Section):
    image: OptionalName = ""
    """An Image topic or, with `compressed`, a CompressedImage topic. By default NAME/image_raw."""
    info: OptionalName = ""
    """Its CameraInfo topic, whose frame must be in TF. By default NAME/camera_info."""
    depth: OptionalName = ""
    """An Image topic of depth, aligned to `image`, by which the pixels that a teacher names are measured."""
    compressed: bool = False
    rectified: bool = False
    """The image is already free of distortion, and CameraInfo's P describes it."""
    qos: Literal["auto", "reliable", "best_effort"] = "auto"
    """`auto` takes the publisher's reliability."""


class Wiring(Section):
    namespace: OptionalName = ""
    """Of the harness's nodes, and of each name below that does not start with /."""
    arm_controller: RosName = "joint_trajectory_controller"
    """Serves `follow_joint_trajectory`."""
    gripper_action: RosName = "gripper_controller/gripper_cmd"
    gripper_type: Literal["auto", "gripper_command", "parallel"] = "auto"
    """`auto` takes the type that the server advertises."""
    gripper_goal: Literal["joint", "width"] = "joint"
    """Whether a goal holds the finger joint's value, such as Franka's half width, or the full width."""
    gripper_effort: float = Field(40.0, ge=0)
    """A goal's maximum effort, in the driver's unit."""
    joint_states: tuple[RosName, ...] = Field(("joint_states",), min_length=1)
    """The topics that, together, report the arm's joints and the gripper's."""
    cameras: dict[str, CameraWiring] = Field(default_factory=dict)
    """The topics of each camera in the profile's `cameras` that does not use the default ones."""

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    def camera(self, name: str) -> CameraWiring:
        """With the default topics filled in."""
        given = self.cameras.get(name, CameraWiring())
        topics = {"image": given.image or f"{name}/image_raw", "info": given.info or f"{name}/camera_info"}
        return given.model_copy(update=topics)

    @property
    def trajectory_action(self) -> str:
        return f"{self.arm_controller}/follow_joint_trajectory"
