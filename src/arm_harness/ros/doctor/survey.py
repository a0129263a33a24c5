"""Listens to a driver and its cameras for a while, and keeps what it heard. It sends them nothing."""

import math
import time
from dataclasses import dataclass, field
from typing import Any

from rclpy.action import get_action_server_names_and_types_by_node
from rclpy.node import NodeNameNonExistentError
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from tf2_msgs.msg import TFMessage

from arm_harness.ros.driver.activity import Activity
from arm_harness.ros.driver.joint_states import JointTable
from arm_harness.ros.loop.cameras import STATIC_TF_QOS
from arm_harness.ros.nodes.base import HarnessNode
from arm_harness.ros.wire.convert import nanoseconds
from arm_harness.ros.wire.frames import Frames

MATCH_S = 5.0
ANNOUNCED_S = 4.0
"""Fast DDS announces a node every 3 s, so one that was not heard of for less than this may yet be there."""
ANY_SKEW_NS = 10**19
"""Poses are looked up whatever their age, so that a wrong clock is reported as that."""


@dataclass
class Topic:
    """`ages_s` has, for each message, this host's clock less the message's stamp."""

    name: str
    kind: Any
    offers: list[Any] = field(default_factory=list)
    last: Any = None
    arrivals_s: list[float] = field(default_factory=list)
    ages_s: list[float] = field(default_factory=list)

    @property
    def type_name(self) -> str:
        return f"sensor_msgs/msg/{self.kind.__name__}"

    @property
    def offered(self) -> bool:
        return any(offer.topic_type == self.type_name for offer in self.offers)

    @property
    def reliable(self) -> bool:
        return all(offer.qos_profile.reliability == ReliabilityPolicy.RELIABLE for offer in self.offers)

    @property
    def rate_hz(self) -> float:
        span_s = self.arrivals_s[-1] - self.arrivals_s[0] if self.arrivals_s else 0.0
        return (len(self.arrivals_s) - 1) / span_s if span_s else 0.0

    @property
    def offset_s(self) -> float:
        """How far its clock is ahead, less its shortest delay. The first ages may be from before /clock."""
        return -min(self.ages_s[len(self.ages_s) // 2 :], default=0.0)

    def hear(self, message: Any, host_ns: int) -> None:
        repeated = self.last is not None and message.header.stamp == self.last.header.stamp
        self.last = message
        if not repeated or self.kind is JointState:
            self.arrivals_s.append(time.monotonic())
            self.ages_s.append((host_ns - nanoseconds(message.header.stamp)) / 1e9)


class Survey:
    def __init__(self, node: HarnessNode) -> None:
        self.node, self.robot, wiring = node, node.robot, node.robot.ros
        cameras = [(each.name, wiring.camera(each.name)) for each in node.robot.cameras]
        calibrated = {each.name for each in node.robot.cameras if each.calibrated}
        resolve = node.resolve_topic_name
        self.joint_topics = [Topic(resolve(name), JointState) for name in wiring.joint_states]
        self.images = {
            name: Topic(resolve(each.image), CompressedImage if each.compressed else Image)
            for name, each in cameras
        }
        self.infos = {
            name: Topic(resolve(each.info), CameraInfo) for name, each in cameras if name in calibrated
        }
        self.activity = Activity(node, [action for _, _, action in node.robot.actions()])
        self.joints = JointTable(node.robot, math.inf)
        self.joint_arrivals_s: dict[str, list[float]] = {}
        self.frames = Frames(ANY_SKEW_NS)
        self._began_s, self.ended_s = time.monotonic(), 0.0
        node.subscribe(TFMessage, "/tf", self.frames.hear, 100)
        node.subscribe(TFMessage, "/tf_static", self.frames.hear_static, STATIC_TF_QOS)

    def listen(self, discovery_s: float, listen_s: float) -> None:
        """Waits up to `discovery_s` for everything to appear."""
        node = self.node
        topics = [*self.joint_topics, *self.images.values(), *self.infos.values()]
        actions = {node.resolve_topic_name(name) for _, _, name in self.robot.actions()}

        def all_there() -> bool:
            return all(node.count_publishers(each.name) for each in topics) and actions <= set(self.servers())

        node.poll(all_there, discovery_s)
        for topic in topics:
            self._subscribe(topic)
        # A subscription takes a moment to match, which must not count as silence.
        matching = [topic for topic in topics if topic.offered]
        node.wait(lambda: all(topic.last is not None for topic in matching), max(discovery_s, MATCH_S))
        node.poll(lambda: not self.activity.unheard(), MATCH_S)
        node.pause(listen_s)
        self.ended_s = time.monotonic()

    def servers(self) -> dict[str, list[str]]:
        """Each served action, with one type for each of its servers. Clients do not count."""
        found: dict[str, list[str]] = {}
        for name, namespace in set(self.node.get_node_names_and_namespaces()):
            try:
                served = get_action_server_names_and_types_by_node(self.node, name, namespace)
            except (NodeNameNonExistentError, RuntimeError):
                continue  # it has just left
            for action, types in served:
                found.setdefault(action, []).extend(types)
        return found

    def finds(self, action: str) -> bool:
        left_s = self._began_s + ANNOUNCED_S - time.monotonic()
        return self.node.poll(lambda: action in self.servers(), left_s)

    def topics_of(self, type_name: str) -> list[str]:
        listed = self.node.get_topic_names_and_types()
        return [name for name, types in listed if type_name in types and self.node.count_publishers(name)]

    def _subscribe(self, topic: Topic) -> None:
        topic.offers = self.node.get_publishers_info_by_topic(topic.name)
        if not topic.offered:
            return
        latched = all(
            offer.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in topic.offers
        )
        qos = QoSProfile(
            depth=10 if topic.kind is JointState else 1,
            reliability=ReliabilityPolicy.RELIABLE if topic.reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )

        def hear(message: Any) -> None:
            topic.hear(message, self.node.stamp_ns())
            if topic.kind is JointState:
                self.joints.hear(message)
                for name in message.name:
                    self.joint_arrivals_s.setdefault(name, []).append(topic.arrivals_s[-1])

        self.node.subscribe(topic.kind, topic.name, hear, qos)
