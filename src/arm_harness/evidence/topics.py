"""The standard topics of a recording: images, calibration, joint states, transforms and the URDF."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from arm_harness.core.chunk import TICK_NS
from arm_harness.core.geometry import Floats, Pose
from arm_harness.core.observation import CameraImage, Pixels
from arm_harness.evidence.bag import Bag
from arm_harness.evidence.standard import standard
from arm_harness.robot.profile import Robot

URDF_TOPIC = "/robot_description"
_IDENTITY = np.eye(3).ravel().tolist()


class Views:
    def __init__(self, bag: Bag, robot: Robot | None, time_ns: int) -> None:
        self._bag = bag
        self._base_frame = robot.base_frame if robot else "base"
        self._has_robot = robot is not None
        if robot is None:
            return
        self._robot, self._description = robot, robot.description
        self._names = [*robot.joints, robot.gripper.joint]
        self._values = robot.rest_values()
        joints = self._description.joints.values()
        self._moving = [joint for joint in joints if joint.mimic.leader in self._names]
        bag.write(URDF_TOPIC, standard("std_msgs/String"), {"data": self._description.text}, time_ns, True)
        fixed = self._edges([joint for joint in joints if joint not in self._moving], time_ns)
        bag.write("/tf_static", standard("tf2_msgs/TFMessage"), {"transforms": fixed}, time_ns, True)

    def image(self, topic: str, camera: str, rgb: Pixels, time_ns: int) -> int:
        """Returns the message's sequence number."""
        height, width = rgb.shape[:2]
        fields = {
            "header": header(time_ns, f"{camera}_optical_frame"),
            "height": height,
            "width": width,
            "encoding": "rgb8",
            "step": 3 * width,
            "data": rgb.tobytes(),
        }
        return self._bag.write(topic, standard("sensor_msgs/Image"), fields, time_ns)

    def calibration(self, images: Sequence[CameraImage], time_ns: int) -> None:
        edges = []
        for image in images:
            if not image.calibrated:
                continue
            frame, rows = f"{image.name}_optical_frame", image.intrinsics.tolist()
            fields = {
                "header": header(time_ns, frame),
                "height": image.rgb.shape[0],
                "width": image.rgb.shape[1],
                "distortion_model": "plumb_bob",
                "d": [0.0] * 5,
                "k": [value for row in rows for value in row],
                "r": _IDENTITY,
                "p": [value for row in rows for value in (*row, 0.0)],
            }
            topic = f"/cameras/{image.name}/camera_info"
            self._bag.write(topic, standard("sensor_msgs/CameraInfo"), fields, time_ns)
            edges.append(_edge(self._base_frame, frame, image.base_from_camera, time_ns))
        self._bag.write("/tf", standard("tf2_msgs/TFMessage"), {"transforms": edges}, time_ns)

    def motion(self, joints_rad: Floats, width_m: float, end_ns: int) -> None:
        """One row a tick, the last at `end_ns`. Only that one has the gripper, and moves the links."""
        if not self._has_robot:
            return
        rows = joints_rad.tolist()
        rows[-1].append(self._robot.gripper.joint_of(width_m))
        for ticks_ago, row in zip(range(len(rows) - 1, -1, -1), rows, strict=True):
            time_ns = end_ns - ticks_ago * TICK_NS
            fields = {"header": header(time_ns), "name": self._names[: len(row)], "position": row}
            self._bag.write("/joint_states", standard("sensor_msgs/JointState"), fields, time_ns)
        self._values.update(zip(self._names, rows[-1], strict=True))
        edges = self._edges(self._moving, end_ns)
        self._bag.write("/tf", standard("tf2_msgs/TFMessage"), {"transforms": edges}, end_ns)

    def _edges(self, joints: Sequence[Any], time_ns: int) -> list[dict[str, Any]]:
        poses = (joint.parent_from_child(self._description.value(joint, self._values)) for joint in joints)
        return [
            _edge(each.parent, each.child, pose, time_ns) for each, pose in zip(joints, poses, strict=True)
        ]


def header(time_ns: int, frame: str = "") -> dict[str, Any]:
    sec, nanosec = divmod(time_ns, 10**9)
    return {"stamp": {"sec": sec, "nanosec": nanosec}, "frame_id": frame}


def _edge(parent: str, child: str, pose: Pose, time_ns: int) -> dict[str, Any]:
    transform = {
        "translation": dict(zip("xyz", pose.position_m.tolist(), strict=True)),
        "rotation": dict(zip("xyzw", pose.quat.tolist(), strict=True)),
    }
    return {"header": header(time_ns, parent), "child_frame_id": child, "transform": transform}
