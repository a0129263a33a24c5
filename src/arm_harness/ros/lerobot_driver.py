"""A node that offers any LeRobot `Robot` as a ros2_control arm: two actions, joint states and images."""

from array import array
from typing import Any

from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Header

from arm_harness.errors import BadInput
from arm_harness.observation import JointReading, Pixels
from arm_harness.ros.bridge.actions import GripperServer, TrajectoryServer
from arm_harness.ros.driver.lerobot_arm import LeRobotArm
from arm_harness.ros.nodes.base import HarnessNode
from arm_harness.ros.nodes.process import run_node
from arm_harness.ros.wire.convert import to_time

CYCLE_S = 1 / 30
CYCLES_A_PICTURE = 2


class LeRobotDriver(HarnessNode):
    def __init__(self) -> None:
        super().__init__("lerobot_driver")
        if not self.settings.hardware.enabled:
            raise BadInput("the LeRobot driver moves a real arm, so it needs hardware.enabled=true")
        self._arm = LeRobotArm(self.robot, self.settings.lerobot)
        self._arm.step(self.get_clock().now().nanoseconds, with_pictures=False)
        wiring = self.robot.ros
        self._joint_states = self.publisher(JointState, wiring.joint_states[0])
        self._images = {
            name: self.publisher(Image, wiring.camera(name).image, 1) for name in self._arm.cameras.values()
        }
        self._trajectories = TrajectoryServer(self, self._arm, wiring.trajectory_action)
        self._gripper = GripperServer(self, self._arm, 0)
        self._cycles = 0
        self.every(CYCLE_S, self._cycle)

    def _cycle(self) -> None:
        self._cycles += 1
        now_ns = self.get_clock().now().nanoseconds
        pictures = self._arm.step(now_ns, with_pictures=self._cycles % CYCLES_A_PICTURE == 0)
        reading = self._arm.read()
        self._trajectories.update(reading)
        self._gripper.update(reading)
        self._joint_states.publish(self._joint_state(reading))
        for name, rgb in pictures.items():
            self._images[name].publish(_image(name, rgb, now_ns))

    def _joint_state(self, reading: JointReading) -> Any:
        gripper = self.robot.gripper
        return JointState(
            header=Header(stamp=to_time(reading.stamp_ns)),
            name=[*self.robot.joints, gripper.joint],
            position=[*reading.joints_rad.tolist(), gripper.joint_of(reading.widths_m[0])],
        )

    def close(self) -> None:
        self._arm.close()


def _image(name: str, rgb: Pixels, stamp_ns: int) -> Any:
    height, width = rgb.shape[:2]
    return Image(
        header=Header(stamp=to_time(stamp_ns), frame_id=f"{name}_optical_frame"),
        height=height,
        width=width,
        encoding="rgb8",
        step=3 * width,
        data=array("B", rgb.tobytes()),
    )


if __name__ == "__main__":
    run_node(LeRobotDriver)
