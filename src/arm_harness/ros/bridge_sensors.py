"""What the bridge publishes: joint states, images with their calibration, transforms and the URDF."""

from array import array
from typing import TYPE_CHECKING, Any

import numpy as np
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage

from arm_harness.core.geometry import Floats, Pose
from arm_harness.core.observation import JointReading, Pixels
from arm_harness.robot.kinematics import Kinematics
from arm_harness.ros.base import LATCHED, HarnessNode
from arm_harness.ros.convert import to_time

if TYPE_CHECKING:
    from arm_harness.sim.simulation import Simulation


class BridgeSensors:
    def __init__(self, node: HarnessNode, simulation: "Simulation") -> None:
        self._simulation, self._robot = simulation, node.robot
        self._kinematics = Kinematics(node.robot)
        wiring, urdf = node.robot.ros, node.robot.urdf_text()
        self._joint_states = node.publisher(JointState, wiring.joint_states[0])
        self._tf = node.publisher(TFMessage, "/tf", 100)
        self._infos: dict[str, Any] = {}
        self._rendered: tuple[int, tuple[Pixels, ...]] = -1, ()
        self._cameras = {
            name: (
                node.publisher(CompressedImage if camera.compressed else Image, camera.image, LATCHED),
                node.publisher(CameraInfo, camera.info, LATCHED),
            )
            for name, camera in ((each.name, wiring.camera(each.name)) for each in node.robot.cameras)
        }
        node.publisher(String, "robot_description", LATCHED).publish(String(data=urdf))

    def publish_joints(self, reading: JointReading, stamp_ns: int) -> None:
        if not self._joint_states.get_subscription_count():
            return
        gripper = self._robot.gripper
        message = JointState(
            header=Header(stamp=to_time(stamp_ns)),
            name=[*self._robot.joints, gripper.joint],
            position=[*reading.joints_rad.tolist(), gripper.joint_of(reading.width_m)],
            velocity=[
                *reading.speeds_rad_s.tolist(),
                float(self._simulation.data.joint(gripper.joint).qvel[0]),
            ],
        )
        self._joint_states.publish(message)

    def publish_links(self, stamp_ns: int) -> None:
        """What robot_state_publisher does for a real arm. The arbiter has no use for it, and rviz has."""
        if self._tf.get_subscription_count() < 2:
            return
        robot, reading, stamp = self._robot, self._simulation.read(), to_time(stamp_ns)
        values = {**robot.rest_values(), **dict(zip(robot.joints, reading.joints_rad.tolist(), strict=True))}
        values[robot.gripper.joint] = robot.gripper.joint_of(reading.width_m)
        edges = [
            _edge(
                stamp,
                joint.parent,
                joint.child,
                joint.parent_from_child(robot.description.value(joint, values)),
            )
            for joint in robot.description.joints.values()
        ]
        self._tf.publish(TFMessage(transforms=edges))

    def render(self) -> tuple[Pixels, ...]:
        """The present tick's pictures, which are rendered once."""
        if self._rendered[0] != self._simulation.now():
            self._rendered = self._simulation.now(), self._simulation.render()
        return self._rendered[1]

    def publish_cameras(self, stamp_ns: int) -> None:
        """Each pose is one transform from the base, so that it arrives as `--transport local` computes it."""
        stamp, mounts = to_time(stamp_ns), self._simulation.mounts
        tool = self._kinematics.tool_pose(self._simulation.read().joints_rad)
        frames = [f"{mount.name}_optical_frame" for mount in mounts]
        poses = [tool @ mount.pose if mount.on_tool else mount.pose for mount in mounts]
        edges = [_edge(stamp, self._robot.base_frame, *each) for each in zip(frames, poses, strict=True)]
        self._tf.publish(TFMessage(transforms=edges))
        for mount, frame, rgb in zip(mounts, frames, self.render(), strict=True):
            images, infos = self._cameras[mount.name]
            header = Header(stamp=stamp, frame_id=frame)
            info = self._infos[frame] = self._infos.get(frame) or _info(mount.intrinsics, *rgb.shape[:2])
            info.header = header
            infos.publish(info)
            images.publish(_image(images.msg_type, header, rgb))


def _info(intrinsics: Floats, height: int, width: int) -> Any:
    info = CameraInfo(height=height, width=width, distortion_model="plumb_bob", d=[0.0] * 5)
    info.k, info.r = intrinsics.ravel(), np.eye(3).ravel()
    info.p = np.column_stack((intrinsics, np.zeros(3))).ravel()
    return info


def _image(kind: Any, header: Any, rgb: Pixels) -> Any:
    if kind is CompressedImage:
        import cv2

        return kind(
            header=header, format="png", data=array("B", cv2.imencode(".png", rgb[..., ::-1])[1].tobytes())
        )
    height, width = rgb.shape[:2]
    return kind(
        header=header,
        height=height,
        width=width,
        encoding="rgb8",
        step=3 * width,
        data=array("B", rgb.tobytes()),
    )


def _edge(stamp: Any, parent: str, child: str, pose: Pose) -> Any:
    (x, y, z), (i, j, k, w) = pose.position_m.tolist(), pose.quat.tolist()
    transform = Transform(translation=Vector3(x=x, y=y, z=z), rotation=Quaternion(x=i, y=j, z=k, w=w))
    return TransformStamped(
        header=Header(stamp=stamp, frame_id=parent), child_frame_id=child, transform=transform
    )
