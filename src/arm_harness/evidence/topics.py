"""The standard topics of a recording: images, calibration, joint states, transforms and the URDF."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from arm_harness.control.chunk import TICK_NS
from arm_harness.evidence.bag import Bag
from arm_harness.evidence.messages import image_fields
from arm_harness.geometry import Floats, Pose
from arm_harness.harness.events import Event
from arm_harness.observation import ArmState, CameraImage, Observation, Pixels
from arm_harness.robot.description import Joint
from arm_harness.robot.profile import Robot
from arm_harness.teacher.request import Request

URDF_TOPIC = "/robot_description"
IMAGE = "sensor_msgs/msg/Image"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
JOINT_STATE = "sensor_msgs/msg/JointState"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
REMEMBERED_IMAGES = 8
"""For each camera. An event never refers to an older image, so a long episode is read in bounded memory."""

Pictures = Callable[[Sequence[CameraImage]], tuple[CameraImage, ...]]


class CameraTopics:
    """Writes each picture once. In an event, a reference then stands for its pixels."""

    def __init__(self, bag: Bag, base_frame: str) -> None:
        self._bag, self._base_frame = bag, base_frame
        self._written: dict[str, deque[tuple[Pixels, int]]] = defaultdict(
            lambda: deque(maxlen=REMEMBERED_IMAGES)
        )

    def observed(self, images: Sequence[CameraImage], time_ns: int) -> tuple[CameraImage, ...]:
        edges = [self._calibration(image, time_ns) for image in images if image.calibrated]
        if edges:
            self._bag.write("/tf", TRANSFORMS, {"transforms": edges}, time_ns)
        return tuple(self._write(image, "cameras", time_ns) for image in images)

    def sent(self, images: Sequence[CameraImage], time_ns: int) -> tuple[CameraImage, ...]:
        """Unless it was resized, a picture that the teacher got is one that was observed."""
        return tuple(self._find(image) or self._write(image, "sent", time_ns) for image in images)

    def _find(self, image: CameraImage) -> CameraImage | None:
        for rgb, sequence in reversed(self._written[ros_name(image.name)]):
            if rgb is image.rgb or np.array_equal(rgb, image.rgb):
                return _reference(image, sequence)
        return None

    def _write(self, image: CameraImage, group: str, time_ns: int) -> CameraImage:
        name = ros_name(image.name)
        fields = image_fields(image.rgb) | {"header": header(time_ns, f"{name}_optical_frame")}
        sequence = self._bag.write(camera_topic(image.name, group), IMAGE, fields, time_ns)
        self._written[name].append((image.rgb, sequence))
        return _reference(image, sequence)

    def _calibration(self, image: CameraImage, time_ns: int) -> dict[str, Any]:
        """Writes the camera's info, and returns its transform."""
        name = ros_name(image.name)
        fields = {
            "header": header(time_ns, f"{name}_optical_frame"),
            "height": image.rgb.shape[0],
            "width": image.rgb.shape[1],
            "distortion_model": "plumb_bob",
            "d": np.zeros(5),
            "k": image.intrinsics.ravel(),
            "r": np.eye(3).ravel(),
            "p": (image.intrinsics @ np.eye(3, 4)).ravel(),
        }
        self._bag.write(f"/cameras/{name}/camera_info", CAMERA_INFO, fields, time_ns)
        return _edge(self._base_frame, f"{name}_optical_frame", image.base_from_camera, time_ns)


class RobotTopics:
    def __init__(self, bag: Bag, robot: Robot, time_ns: int) -> None:
        self._bag, self._robot, self._description = bag, robot, robot.description
        self._names = [*robot.joints, *(arm.gripper.joint for arm in robot.by_arm.values())]
        self._values = robot.rest_values()
        joints = self._description.joints.values()
        self._moving = [joint for joint in joints if joint.mimic.leader in self._names]
        fixed = self._edges([joint for joint in joints if joint not in self._moving], time_ns)
        bag.write(URDF_TOPIC, "std_msgs/msg/String", {"data": self._description.text}, time_ns, latched=True)
        bag.write("/tf_static", TRANSFORMS, {"transforms": fixed}, time_ns, latched=True)

    def motion(self, joints_rad: Floats, arms: Sequence[ArmState], end_ns: int) -> None:
        """One row a tick, the last at `end_ns`. Only that one has the grippers, and moves the links."""
        rows = joints_rad.tolist()
        rows[-1] += self._robot.finger_values([arm.width_m for arm in arms]).values()
        for index, row in enumerate(rows, start=1):
            time_ns = end_ns - (len(rows) - index) * TICK_NS
            fields = {"header": header(time_ns), "name": self._names[: len(row)], "position": row}
            self._bag.write("/joint_states", JOINT_STATE, fields, time_ns)
        self._values.update(zip(self._names, rows[-1], strict=True))
        self._bag.write("/tf", TRANSFORMS, {"transforms": self._edges(self._moving, end_ns)}, end_ns)

    def _edges(self, joints: Sequence[Joint], time_ns: int) -> list[dict[str, Any]]:
        edges = []
        for joint in joints:
            pose = joint.parent_from_child(self._description.value(joint, self._values))
            edges.append(_edge(joint.parent, joint.child, pose, time_ns))
        return edges


def camera_topic(camera: str, group: str = "cameras") -> str:
    return f"/{group}/{ros_name(camera)}/image_raw"


@lru_cache(maxsize=256)
def ros_name(camera: str) -> str:
    """A camera may have any name, and a topic only letters, digits and single underscores."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", camera)
    return name if name[:1].isalpha() else f"camera_{name.lstrip('_')}"


def header(time_ns: int, frame: str = "") -> dict[str, Any]:
    sec, nanosec = divmod(time_ns, 10**9)
    return {"stamp": {"sec": sec, "nanosec": nanosec}, "frame_id": frame}


def with_images(event: Event, observed: Pictures, sent: Pictures) -> Event:
    """The event with other pictures, for those that were observed and those that the teacher got."""
    if isinstance(event, Observation):
        return replace(event, images=observed(event.images))
    if isinstance(event, Request):
        observation = replace(event.observation, images=sent(event.observation.images))
        return replace(
            event, observation=observation, before=sent(event.before), close_ups=sent(event.close_ups)
        )
    return event


def _reference(image: CameraImage, sequence: int) -> CameraImage:
    """An empty array whose shape, (0, sequence, 3), names the Image message that has the pixels."""
    return replace(image, rgb=np.empty((0, sequence, 3), np.uint8))


def _edge(parent: str, child: str, pose: Pose, time_ns: int) -> dict[str, Any]:
    transform = {
        "translation": dict(zip("xyz", pose.position_m.tolist(), strict=True)),
        "rotation": dict(zip("xyzw", pose.quat.tolist(), strict=True)),
    }
    return {"header": header(time_ns, parent), "child_frame_id": child, "transform": transform}
