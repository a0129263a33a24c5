"""The client of a ros2_control arm: FollowJointTrajectory, and either type of gripper action."""

from collections.abc import Callable
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus
from control_msgs import action as control_actions
from control_msgs.msg import GripperCommand
from rclpy.action import get_action_names_and_types
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory as TrajectoryMessage
from trajectory_msgs.msg import JointTrajectoryPoint

from arm_harness.control.driver import JointTrajectory
from arm_harness.core.errors import ArmFault
from arm_harness.core.geometry import Floats
from arm_harness.ros.base import HarnessNode
from arm_harness.ros.calls import ANSWER_S, Action, Goal
from arm_harness.ros.convert import nanoseconds, to_duration, to_time

GRIPPER_TYPES = {"gripper_command": "GripperCommand", "parallel": "ParallelGripperCommand"}
EMPTY_WIDTH_M = 0.003
_CODES = {
    -1: "INVALID_GOAL",
    -2: "INVALID_JOINTS",
    -3: "OLD_HEADER_TIMESTAMP",
    -4: "PATH_TOLERANCE_VIOLATED",
    -5: "GOAL_TOLERANCE_VIOLATED",
}


class RosActuators:
    def __init__(self, node: HarnessNode) -> None:
        self._node, self._robot, self._wiring = node, node.robot, node.robot.ros
        kind = control_actions.FollowJointTrajectory
        self._arm = Action(node, kind, self._wiring.trajectory_action, ArmFault)
        self._gripper: Action | None = None
        self._gripper_type = ""
        self._trajectory: Goal | None = None
        self._grip: Goal | None = None
        self._wanted_width_m = self._robot.gripper.open_width_m
        self._cancelled: list[Goal] = []
        self._replaced: Goal | None = None

    def missing(self) -> str:
        """Which server is absent, or an empty string."""
        if not self._arm.is_ready():
            return f"nothing serves {self._arm.name}"
        self._gripper = self._gripper or self._find_gripper()
        if not (self._gripper and self._gripper.is_ready()):
            wanted = GRIPPER_TYPES.get(self._wiring.gripper_type, "gripper action")
            return (
                f"nothing serves {self._node.resolve_topic_name(self._wiring.gripper_action)} as a {wanted}"
            )
        return ""

    def _find_gripper(self) -> Action | None:
        """Both stock controllers use one action name, so only the graph can tell the type."""
        name = self._node.resolve_topic_name(self._wiring.gripper_action)
        offered = dict(get_action_names_and_types(self._node)).get(name, ())
        for key, kind in GRIPPER_TYPES.items():
            if self._wiring.gripper_type in ("auto", key) and f"control_msgs/action/{kind}" in offered:
                self._gripper_type = key
                return Action(self._node, getattr(control_actions, kind), name, ArmFault)
        return None

    def follow(
        self, trajectory: JointTrajectory, desired: Callable[[int, Floats], None] | None = None
    ) -> None:
        arrays = (trajectory.positions_rad, trajectory.velocities_rad_s, trajectory.accelerations_rad_s2)
        points = [
            JointTrajectoryPoint(positions=p, velocities=v, accelerations=a, time_from_start=to_duration(t))
            for t, p, v, a in zip(*(each.tolist() for each in (trajectory.times_ns, *arrays)), strict=True)
        ]
        message = TrajectoryMessage(joint_names=list(self._robot.joints), points=points)
        message.header.stamp = to_time(trajectory.start_ns)
        feedback = (lambda heard: self._hear(heard.feedback, desired)) if desired else None
        # Until the driver answers, the old goal is the one that moves the arm, and a halt must cancel both.
        self._replaced, self._trajectory = self._trajectory, self._arm.send(feedback, trajectory=message)
        self._arm.await_acceptance(self._trajectory)
        self._replaced = None

    def _hear(self, feedback: Any, desired: Callable[[int, Floats], None]) -> None:
        by_name = dict(zip(feedback.joint_names, feedback.desired.positions, strict=False))
        joints_rad = np.array([by_name.get(name, np.nan) for name in self._robot.joints])
        if np.isfinite(joints_rad).all():
            desired(
                nanoseconds(feedback.header.stamp) or self._node.get_clock().now().nanoseconds, joints_rad
            )

    def arrived(self) -> bool:
        goal = self._trajectory
        return bool(
            goal and goal.ended and goal.status == GoalStatus.STATUS_SUCCEEDED and not goal.result.error_code
        )

    def grip(self, width_m: float) -> None:
        assert self._gripper is not None
        position = self._robot.gripper.joint_of(width_m) if self._wiring.gripper_goal == "joint" else width_m
        effort = float(self._wiring.gripper_effort)
        if self._gripper_type == "parallel":
            command = JointState(name=[self._robot.gripper.joint], position=[position], effort=[effort])
        else:
            command = GripperCommand(position=float(position), max_effort=effort)
        self._grip, self._wanted_width_m = self._gripper.send(command=command), width_m
        self._gripper.await_acceptance(self._grip)

    def halt(self) -> None:
        """Sends the cancellation and does not wait, so that a callback may call it."""
        running = [goal for goal in (self._replaced, self._trajectory) if goal and not goal.ended]
        for goal in running:
            goal.cancel()
        self._cancelled = running or self._cancelled
        self._replaced = self._trajectory = self._grip = None

    def await_halt(self, timeout_s: float = ANSWER_S) -> None:
        """A driver that has restarted never confirms, so each cancellation is waited for only once."""
        cancelled, self._cancelled = self._cancelled, []
        self._node.wait(lambda: all(goal.ended for goal in cancelled), timeout_s, checked=False)

    def watch(self) -> None:
        """Raises ArmFault if a goal has failed, or its server has gone."""
        goal, grip = self._trajectory, self._grip
        if goal and not goal.ended and not self._arm.is_ready():
            raise ArmFault(f"{self._arm.name} vanished during a goal")
        if goal and goal.accepted and goal.ended and not self.arrived():
            # A cancelled goal reports error code 0.
            how = "cancelled" if goal.status == GoalStatus.STATUS_CANCELED else "aborted"
            detail = f"{_CODES.get(goal.result.error_code, '')} {goal.result.error_string}".strip()
            raise ArmFault(f"{self._arm.name} {how} the goal{': ' if detail else ''}{detail}")
        # By default the stock controllers abort a goal that stalls on an object, which is a grasp.
        if grip and grip.ended and grip.status == GoalStatus.STATUS_ABORTED and not grip.result.stalled:
            raise ArmFault(f"{self._wiring.gripper_action} aborted the goal without a stall")

    def grasp(self, width_m: float) -> str:
        """What the gripper is doing, for /diagnostics."""
        if self._grip and not self._grip.ended:
            return "moving"
        if width_m < EMPTY_WIDTH_M:
            return "empty"
        return "holding" if width_m > self._wanted_width_m + EMPTY_WIDTH_M else "open"
