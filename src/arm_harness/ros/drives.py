"""The controller's driver and clock over ROS: in lockstep with the bridge, or on the wall clock."""

import time

from arm_harness_ros.srv import Advance
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from arm_harness.control.driver import JointTrajectory
from arm_harness.control.paced import PacedDrive
from arm_harness.core.chunk import TICK_NS
from arm_harness.core.errors import ArmFault
from arm_harness.core.observation import JointReading
from arm_harness.evidence.messages import from_fields
from arm_harness.ros.actuators import RosActuators
from arm_harness.ros.base import HarnessNode
from arm_harness.ros.calls import ANSWER_S, Service
from arm_harness.ros.joint_states import JointTable

# A best-effort subscriber hears both kinds of publisher. The depth lets a slow gripper share a fast topic.
JOINT_STATES_QOS = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)


class LockstepDrive:
    """Waiting for a tick asks the bridge to simulate it, and its answer has the readings."""

    speed = 1.0
    moving = False

    def __init__(self, node: HarnessNode, actuators: RosActuators) -> None:
        self._actuators = actuators
        self._advance = Service(node, Advance, "simulator/advance", ArmFault)

    def missing(self) -> str:
        return "" if self._advance.is_ready() else f"nothing serves {self._advance.name}"

    def refresh(self) -> None:
        self._latest = from_fields(JointReading, self._advance.greet(ANSWER_S, ticks=0).readings[-1])

    def watch(self) -> None:
        """No time passes unasked, so there is nothing to watch."""

    def read(self) -> JointReading:
        return self._latest

    def follow(self, trajectory: JointTrajectory) -> None:
        self._actuators.follow(trajectory)

    def grip(self, width_m: float) -> None:
        self._actuators.grip(width_m)

    def halt(self) -> None:
        self._actuators.halt()

    def now(self) -> int:
        return self._latest.stamp_ns // TICK_NS

    def stamp_ns(self, tick: int) -> int:
        return tick * TICK_NS

    def run_until(self, tick: int) -> list[JointReading]:
        return self._run(tick - self.now()) if tick > self.now() else []

    def _run(self, ticks: int) -> list[JointReading]:
        readings = [from_fields(JointReading, each) for each in self._advance.call(ticks=ticks).readings]
        self._latest = readings[-1]
        return readings


class NodeTime:
    def __init__(self, node: HarnessNode) -> None:
        self._node = node

    def stamp_ns(self) -> int:
        return int(self._node.get_clock().now().nanoseconds)

    def steady_s(self) -> float:
        return time.monotonic()

    def pause(self, span_s: float) -> None:
        self._node.wait(lambda: False, span_s)


class WallDrive(PacedDrive):
    def __init__(self, node: HarnessNode, actuators: RosActuators) -> None:
        limits = node.settings.hardware
        self._table = JointTable(node.robot, limits.joints_timeout_s)
        for topic in node.robot.ros.joint_states:
            node.subscribe(JointState, topic, self._table.hear, JOINT_STATES_QOS)
        super().__init__(actuators, self._table.read, NodeTime(node), node.robot.joints, limits)

    def missing(self) -> str:
        if problem := self._table.problem():
            return problem
        # Joined goals are stamped by our clock and run by the driver's.
        offset_s = (self._time.stamp_ns() - self._table.read().stamp_ns) / 1e9
        if abs(offset_s) > self._limits.joints_timeout_s:
            return (
                f"joint states are stamped {offset_s:.1f} s before this host's time: synchronise the clocks"
            )
        return ""

    def refresh(self) -> None:
        self._readings.clear()
