"""What the bridge publishes: joint states, images with their calibration, transforms and the URDF."""

from array import array
from typing import TYPE_CHECKING, Any

import numpy as np
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage

from arm_harness.geometry import Floats, Pose
from arm_harness.observation import JointReading, Pixels
from arm_harness.robot.kinematics import Kinematics
from arm_harness.ros.nodes.base import LATCHED, HarnessNode
from arm_harness.ros.wire.convert import to_time

if TYPE_CHECKING:
    from arm_harness.worlds.sim.simulation import Simulation


class BridgeSensors:
    def __init__(self, node: HarnessNode, simulation: "Simulation") -> None:
        self._simulation, self._robot = simulation, node.robot
        self._kinematics = list(
            zip(map(Kinematics, node.robot.by_arm.values()), node.robot.columns(), strict=True)
        )
        wiring = node.robot.ros
        topics = {node.resolve_topic_name(name) for name in ("joint_states", *wiring.joint_states)}
        self._joint_states = [node.publisher(JointState, topic) for topic in sorted(topics)]
        self._tf = node.publisher(TFMessage, "/tf", 100)
        self._rendered: tuple[int, tuple[Pixels, ...]] = -1, ()
        self._calibrated = {camera.name for camera in node.robot.cameras if camera.calibrated}
        self._images, self._infos = {}, {}
        for camera in node.robot.cameras:
            wired = wiring.camera(camera.name)
            kind = CompressedImage if wired.compressed else Image
            self._images[camera.name] = node.publisher(kind, wired.image, LATCHED)
            self._infos[camera.name] = node.publisher(CameraInfo, wired.info, LATCHED)
        node.publisher(String, "robot_description", LATCHED).publish(String(data=node.robot.urdf_text()))
        node.publisher(TFMessage, "/tf_static", LATCHED).publish(self._links(0, fixed=True))

    def publish_joints(self, reading: JointReading, stamp_ns: int) -> None:
        heard = [publisher for publisher in self._joint_states if publisher.get_subscription_count()]
        if not heard:
            return
        fingers = self._robot.finger_values(reading.widths_m)
        finger_speeds = [float(self._simulation.data.joint(name).qvel[0]) for name in fingers]
        message = JointState(
            header=Header(stamp=to_time(stamp_ns)),
            name=[*self._robot.joints, *fingers],
            position=[*reading.joints_rad.tolist(), *fingers.values()],
            velocity=[*reading.speeds_rad_s.tolist(), *finger_speeds],
        )
        for publisher in heard:
            publisher.publish(message)

    def has_viewer(self) -> bool:
        """Whether something listens to the transforms besides the arbiter."""
        return bool(self._tf.get_subscription_count() > (1 if self._calibrated else 0))

    def publish_links(self, stamp_ns: int) -> None:
        """What robot_state_publisher does for a real arm. The arbiter has no use for it, and rviz has."""
        if self.has_viewer():
            self._tf.publish(self._links(stamp_ns, fixed=False))

    def _links(self, stamp_ns: int, fixed: bool) -> Any:
        robot, reading, stamp = self._robot, self._simulation.read(), to_time(stamp_ns)
        values = robot.rest_values() | dict(zip(robot.joints, reading.joints_rad.tolist(), strict=True))
        values |= robot.finger_values(reading.widths_m)
        edges = []
        for joint in robot.description.joints.values():
            if (joint.kind == "fixed") == fixed:
                pose = joint.parent_from_child(robot.description.value(joint, values))
                edges.append(_edge(stamp, joint.parent, joint.child, pose))
        return TFMessage(transforms=edges)

    def render(self) -> tuple[Pixels, ...]:
        """The present tick's pictures, which are rendered once."""
        if self._rendered[0] != self._simulation.now():
            self._rendered = self._simulation.now(), self._simulation.render()
        return self._rendered[1]

    def publish_cameras(self, stamp_ns: int) -> None:
        """Each pose is one transform from the base, so that it arrives as `--transport local` computes it."""
        stamp, mounts = to_time(stamp_ns), self._simulation.mounts
        joints_rad = self._simulation.read().joints_rad
        tools = [arm.tool_pose(joints_rad[own]) for arm, own in self._kinematics]
        edges = []
        for mount in mounts:
            if mount.name in self._calibrated:
                pose = mount.base_from_camera(tools)
                edges.append(_edge(stamp, self._robot.base_frame, f"{mount.name}_optical_frame", pose))
        self._tf.publish(TFMessage(transforms=edges))
        for mount, rgb in zip(mounts, self.render(), strict=True):
            header = Header(stamp=stamp, frame_id=f"{mount.name}_optical_frame")
            intrinsics = mount.intrinsics if mount.name in self._calibrated else np.zeros((3, 3))
            self._infos[mount.name].publish(_info(header, intrinsics, *rgb.shape[:2]))
            self._images[mount.name].publish(_image(self._images[mount.name].msg_type, header, rgb))


def _info(header: Any, intrinsics: Floats, height: int, width: int) -> Any:
    info = CameraInfo(header=header, height=height, width=width, distortion_model="plumb_bob", d=[0.0] * 5)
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
