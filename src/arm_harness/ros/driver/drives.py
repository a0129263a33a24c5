"""The controller's driver and clock over ROS: in lockstep with the bridge, or on the wall clock."""

import time

from arm_harness_ros.srv import Advance
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from arm_harness.control.chunk import TICK_NS
from arm_harness.control.driver import JointTrajectory
from arm_harness.control.paced import PacedDrive
from arm_harness.errors import ArmFault
from arm_harness.observation import JointReading
from arm_harness.ros.driver.actuators import RosActuators
from arm_harness.ros.driver.joint_states import JointTable
from arm_harness.ros.nodes.base import HarnessNode
from arm_harness.ros.wire.calls import ANSWER_S, ServiceCaller
from arm_harness.ros.wire.convert import from_joint_state

# A best-effort subscriber hears both kinds of publisher. The depth lets a slow gripper share a fast topic.
JOINT_STATES_QOS = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)


def wall_drive(node: HarnessNode) -> PacedDrive:
    limits = node.settings.hardware
    table = JointTable(node.robot, limits.joints_timeout_s, host_ns=node.stamp_ns)
    for topic in node.robot.ros.joint_states:
        node.subscribe(JointState, topic, table.hear, JOINT_STATES_QOS)
    return PacedDrive(node.robot, RosActuators(node), table, node, limits)


class LockstepDrive:
    """Waiting for a tick asks the bridge to simulate it, and its answer has the readings."""

    speed = 1.0
    moving = False

    def __init__(self, node: HarnessNode) -> None:
        self._actuators = RosActuators(node)
        self._advance = ServiceCaller(node, Advance, "simulator/advance", ArmFault)
        self._latest: JointReading | None = None
        self._halted_s = 0.0
        self._joints = len(node.robot.joints)

    def missing(self) -> str:
        if not self._advance.is_ready():
            return f"nothing serves {self._advance.name}"
        return self._actuators.missing()

    def unrest(self) -> str:
        return ""

    def is_still(self) -> bool:
        return True

    def refresh(self) -> None:
        self._latest = from_joint_state(self._advance.greet(ANSWER_S, ticks=0).readings[-1], self._joints)

    def watch(self) -> None:
        """No time passes unasked, so there is nothing to watch."""

    def read(self) -> JointReading:
        if self._latest is None:
            raise ArmFault("no episode has begun")
        return self._latest

    def follow(self, trajectory: JointTrajectory) -> None:
        self._actuators.follow(trajectory)

    def grip(self, arm: int, width_m: float) -> None:
        self._actuators.grip(arm, width_m)
        self._actuators.await_grip_acceptance(arm)

    def halt(self) -> None:
        self._halted_s = time.monotonic()
        self._actuators.halt()

    def watch_stop(self) -> bool:
        """The arm cannot move while no time passes, so the bridge's word is enough."""
        if self._actuators.halted():
            return True
        if time.monotonic() - self._halted_s > ANSWER_S:
            self._actuators.forget()
            raise ArmFault(f"the bridge did not cancel its goal within {ANSWER_S:g} s")
        return False

    def now(self) -> int:
        return self.read().stamp_ns // TICK_NS

    def stamp_ns(self, tick: int) -> int:
        return tick * TICK_NS

    def run_until(self, tick: int) -> list[JointReading]:
        if tick <= self.now():
            return []
        answer = self._advance.call(ticks=tick - self.now())
        readings = [from_joint_state(each, self._joints) for each in answer.readings]
        self._latest = readings[-1]
        return readings
