"""The `ros:` section of a robot profile: where its driver and cameras are in the ROS graph."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from arm_harness.settings.files import Section


def _valid_name(name: str) -> str:
    if name and not re.fullmatch(r"/|/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
        raise ValueError(f"{name!r} is not a ROS name: use letters, digits and _, with / between the parts")
    return name


Namespace = Annotated[str, Field(max_length=200), AfterValidator(_valid_name)]
RosName = Annotated[Namespace, Field(min_length=1)]


class CameraWiring(Section):
    image: RosName
    """An Image topic or, with `compressed`, a CompressedImage topic."""
    info: RosName
    """Its CameraInfo topic, whose frame must be in TF."""
    compressed: bool = False
    rectified: bool = False
    """The image is already free of distortion, and CameraInfo's P describes it."""
    qos: Literal["auto", "reliable", "best_effort"] = "auto"
    """`auto` takes the publisher's reliability."""


def _camera(name: str) -> CameraWiring:
    return CameraWiring(image=f"{name}/image_raw", info=f"{name}/camera_info")


class Cameras(Section):
    front: CameraWiring = _camera("front")
    side: CameraWiring = _camera("side")
    wrist: CameraWiring = _camera("wrist")


class Wiring(Section):
    namespace: Namespace = ""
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
    cameras: Cameras = Cameras()

    @property
    def trajectory_action(self) -> str:
        return f"{self.arm_controller}/follow_joint_trajectory"
