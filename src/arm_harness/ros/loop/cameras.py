"""The cameras of an observation, with any calibration from CameraInfo and TF."""

import math
import struct
import time
from dataclasses import replace
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from tf2_msgs.msg import TFMessage

from arm_harness.errors import ArmFault
from arm_harness.geometry import Pose
from arm_harness.observation import CameraImage
from arm_harness.robot.wiring import Camera
from arm_harness.ros.nodes.base import HarnessNode
from arm_harness.ros.wire import images
from arm_harness.ros.wire.frames import Frames

STAMP_END = 12
STATIC_TF_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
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


class CameraFeed:
    """One camera's topics. An uncalibrated one has no `info`."""

    def __init__(self, node: HarnessNode, camera: Camera) -> None:
        wiring = node.robot.ros.camera(camera.name)
        self.name, self._rectified = camera.name, wiring.rectified
        self.image = Latest(node, CompressedImage if wiring.compressed else Image, wiring.image, wiring.qos)
        self.info = Latest(node, CameraInfo, wiring.info, wiring.qos) if camera.calibrated else None
        has_depth = wiring.depth and camera.calibrated and node.settings.hardware.enabled
        self._depth = Latest(node, Image, wiring.depth, wiring.qos) if has_depth else None
        self.topics = [topic for topic in (self.image, self.info, self._depth) if topic]
        self.fresh_topics = [topic for topic in (self.image, self._depth) if topic]

    def picture(self, pose: Pose | None, longest_px: float) -> CameraImage:
        try:
            rgb = images.decode(self.image.message())
            if self.info is None or pose is None:
                return CameraImage.uncalibrated(self.name, images.shrunk(rgb, longest_px))
            rgb, intrinsics = images.pinhole(rgb, self.info.message(), self._rectified, longest_px)
        except ArmFault as fault:
            raise ArmFault(f"{self.image.topic}: {fault}") from fault
        image = CameraImage(self.name, rgb, intrinsics, pose)
        if self._depth is None:
            return image
        try:
            depth_m = images.depth_for(image, self._depth.message(), self.info.message(), self._rectified)
        except ArmFault as fault:
            raise ArmFault(f"{self._depth.topic}: {fault}") from fault
        return replace(image, depth_m=depth_m)


class Cameras:
    def __init__(self, node: HarnessNode) -> None:
        self._node, self._limits = node, node.settings.hardware
        self._feeds = [CameraFeed(node, camera) for camera in node.robot.cameras]
        self._topics = [topic for feed in self._feeds for topic in feed.topics]
        self._frames = Frames(int(self._limits.max_skew_s * 1e9) if node.on_wall_clock else 0)
        if any(camera.calibrated for camera in node.robot.cameras):
            node.subscribe(TFMessage, "/tf", self._frames.hear, 100)
            node.subscribe(TFMessage, "/tf_static", self._frames.hear_static, STATIC_TF_QOS)

    def connect(self) -> None:
        """Subscribes to what has appeared, and follows a silent publisher that may have restarted."""
        heard_since_s = time.monotonic() - self._limits.image_timeout_s
        for topic in self._topics:
            if not topic.connected or topic.heard_s < heard_since_s:
                topic.connect()

    def unconnected(self) -> str:
        return next((f"nothing publishes {each.topic}" for each in self._topics if not each.connected), "")

    def unheard(self) -> str:
        return next((f"nothing was heard on {each.topic}" for each in self._topics if each.stamp_ns < 0), "")

    def silent(self) -> str:
        """The first camera that has been silent for too long, with its age, or an empty string."""
        for feed in self._feeds:
            age_s = time.monotonic() - feed.image.heard_s
            if age_s > self._limits.image_timeout_s:
                return self.unheard() or f"the last image on {feed.image.topic} is {age_s:.1f} s old"
        return ""

    def take(self, not_before_ns: int, timeout_s: float) -> tuple[CameraImage, ...]:
        """Waits until each camera has an image from `not_before_ns` or later, and its pose is known."""
        self._node.wait(lambda: not self._problem(not_before_ns), timeout_s)
        problem = self._problem(not_before_ns)
        if problem:
            raise ArmFault(problem)
        # The simulator's images arrive at the size that `--transport local` has.
        longest_px = (
            max(self._limits.image_px, self._node.settings.teacher.image_px)
            if self._limits.enabled
            else math.inf
        )
        return tuple(feed.picture(self._pose(feed), longest_px) for feed in self._feeds)

    def _problem(self, not_before_ns: int) -> str:
        for feed in self._feeds:
            # Free-running cameras may send their calibration once. In lockstep all parts share one stamp.
            for topic in feed.fresh_topics if self._node.on_wall_clock else feed.topics:
                if topic.stamp_ns < not_before_ns:
                    age_s = (not_before_ns - topic.stamp_ns) / 1e9
                    return f"the last message on {topic.topic} is stamped {age_s:.1f} s too early"
        try:
            for feed in self._feeds:
                self._pose(feed)
        except ArmFault as fault:
            return str(fault)
        return ""

    def _pose(self, feed: CameraFeed) -> Pose | None:
        if feed.info is None:
            return None
        frame = feed.info.message().header.frame_id
        return self._frames.pose(self._node.robot.base_frame, frame, feed.image.stamp_ns)
