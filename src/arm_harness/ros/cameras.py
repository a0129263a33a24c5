"""The three cameras of an observation, with calibration from CameraInfo and TF."""

import math
import struct
import time
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from tf2_msgs.msg import TFMessage

from arm_harness.core.errors import ArmFault
from arm_harness.core.observation import CAMERAS, CameraImage
from arm_harness.robot.wiring import CameraWiring
from arm_harness.ros import images
from arm_harness.ros.base import HarnessNode
from arm_harness.ros.frames import Frames

STAMP_END = 12
_RELIABILITY = {"reliable": ReliabilityPolicy.RELIABLE, "best_effort": ReliabilityPolicy.BEST_EFFORT}


class Latest:
    """The newest message of a topic, kept as bytes: most are never looked at."""

    def __init__(self, node: HarnessNode, kind: Any, topic: str, qos: str) -> None:
        self._node, self._kind, self._qos = node, kind, qos
        self.topic: str = node.resolve_topic_name(topic)
        self._subscription: Any = None
        self._subscribed_with: Any = None
        self._raw = b""
        self._decoded: tuple[bytes | None, Any] = None, None
        self.stamp_ns = -1
        self.heard_s = -math.inf

    def connect(self) -> None:
        """A reliable subscriber hears nothing from a best-effort publisher, and a best-effort one loses large
        images, so `auto` follows the publisher, even when that restarts with another setting."""
        offers = [info.qos_profile for info in self._node.get_publishers_info_by_topic(self.topic)]
        if not offers:
            return
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        qos = QoSProfile(
            depth=1,
            reliability=_RELIABILITY.get(self._qos, _RELIABILITY["reliable" if reliable else "best_effort"]),
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        if self._subscription is None or self._subscribed_with != qos:
            self._subscribed_with = qos
            if self._subscription:
                self._node.destroy_subscription(self._subscription)
            self._subscription = self._node.subscribe(self._kind, self.topic, self._hear, qos, raw=True)

    @property
    def connected(self) -> bool:
        return self._subscription is not None

    def _hear(self, raw: bytes) -> None:
        # CDR: two bytes that give the byte order, two unused, then the header's stamp.
        sec, nanosec = struct.unpack_from("<iI" if raw[1] & 1 else ">iI", raw, 4)
        stamp_ns = sec * 10**9 + nanosec
        if stamp_ns != self.stamp_ns:  # a frame sent again is no sign of life
            self.heard_s = time.monotonic()
        self._raw, self.stamp_ns = raw, stamp_ns

    def message(self) -> Any:
        """Its stamp may be an older one, if nothing else has changed, as with most CameraInfos."""
        if self._raw[STAMP_END:] != self._decoded[0]:
            self._decoded = self._raw[STAMP_END:], deserialize_message(self._raw, self._kind)
        return self._decoded[1]


class Camera:
    def __init__(self, node: HarnessNode, name: str, wiring: CameraWiring) -> None:
        self.name, self.rectified = name, wiring.rectified
        self.image = Latest(node, CompressedImage if wiring.compressed else Image, wiring.image, wiring.qos)
        self.info = Latest(node, CameraInfo, wiring.info, wiring.qos)


class Cameras:
    def __init__(self, node: HarnessNode) -> None:
        self._node, self._limits = node, node.settings.hardware
        self._cameras = [Camera(node, name, node.robot.ros.camera(name)) for name in CAMERAS]
        self._topics = [topic for camera in self._cameras for topic in (camera.image, camera.info)]
        self._frames = Frames(int(self._limits.max_skew_s * 1e9) if node.on_wall_clock else 0)
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.subscribe(TFMessage, "/tf", self._frames.hear, 100)
        node.subscribe(TFMessage, "/tf_static", self._frames.hear_static, latched)

    def connect(self) -> None:
        """Subscribes to what has appeared, and follows a silent publisher that may have restarted."""
        heard_since_s = time.monotonic() - self._limits.image_timeout_s
        for topic in self._topics:
            if not topic.connected or topic.heard_s < heard_since_s:
                topic.connect()

    def unconnected(self) -> str:
        return next((f"nothing publishes {each.topic}" for each in self._topics if not each.connected), "")

    def unheard(self) -> str:
        return next(
            (f"nothing was heard on {topic.topic}" for topic in self._topics if topic.stamp_ns < 0), ""
        )

    def silent(self) -> str:
        """The first camera that has been silent for too long, with its age, or an empty string."""
        now_s = time.monotonic()
        for camera in self._cameras:
            if (age_s := now_s - camera.image.heard_s) > self._limits.image_timeout_s:
                return self.unheard() or f"the last image on {camera.image.topic} is {age_s:.1f} s old"
        return ""

    def take(self, not_before_ns: int, timeout_s: float) -> tuple[CameraImage, ...]:
        """Waits until each camera has an image from `not_before_ns` or later, and its pose is known."""
        self._problem = ""
        if not self._node.wait(lambda: self._ready(not_before_ns), timeout_s):
            raise ArmFault(self._problem)
        return tuple(map(self._picture, self._cameras, self._infos, self._poses))

    def _ready(self, not_before_ns: int) -> bool:
        for camera in self._cameras:
            # Free-running cameras may send their calibration once. In lockstep all parts share one stamp.
            needs = (camera.image,) if self._node.on_wall_clock else (camera.image, camera.info)
            for topic in needs:
                if topic.stamp_ns < not_before_ns:
                    age_s = (not_before_ns - topic.stamp_ns) / 1e9
                    self._problem = f"the last message on {topic.topic} is stamped {age_s:.1f} s too early"
                    return False
        self._infos = [camera.info.message() for camera in self._cameras]
        try:
            self._poses = [
                self._frames.pose(self._node.robot.base_frame, info.header.frame_id, camera.image.stamp_ns)
                for camera, info in zip(self._cameras, self._infos, strict=True)
            ]
        except ArmFault as fault:
            self._problem = str(fault)
            return False
        return True

    def _picture(self, camera: Camera, info: Any, pose: Any) -> CameraImage:
        try:
            rgb = images.decode(camera.image.message())
            return CameraImage(
                camera.name, *images.pinhole(rgb, info, camera.rectified, self._limits.image_px), pose
            )
        except ArmFault as fault:
            raise ArmFault(f"{camera.image.topic}: {fault}") from fault
