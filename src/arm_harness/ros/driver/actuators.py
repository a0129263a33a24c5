"""The client of a ros2_control rig: FollowJointTrajectory, and either type of gripper action."""

from collections.abc import Callable
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from control_msgs import action as control_actions
from control_msgs.msg import GripperCommand
from rclpy.action import get_action_names_and_types
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory as TrajectoryMessage
from trajectory_msgs.msg import JointTrajectoryPoint

from arm_harness.control.driver import JointTrajectory
from arm_harness.errors import ArmFault
from arm_harness.geometry import Floats
from arm_harness.robot.profile import Robot
from arm_harness.ros.driver.activity import Activity
from arm_harness.ros.nodes.base import LATCHED, HarnessNode
from arm_harness.ros.wire.calls import ANSWER_S, ActionCaller, SentGoal, ServiceCaller
from arm_harness.ros.wire.convert import nanoseconds, to_duration, to_time

GRIPPER_TYPES = {"gripper_command": "GripperCommand", "parallel": "ParallelGripperCommand"}
_RUNNING = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING)
_ERROR_CODES = {
    -1: "INVALID_GOAL",
    -2: "INVALID_JOINTS",
    -3: "OLD_HEADER_TIMESTAMP",
    -4: "PATH_TOLERANCE_VIOLATED",
    -5: "GOAL_TOLERANCE_VIOLATED",
}


class RosActuators:
    """See `control.hardware.Actuators`."""

    def __init__(self, node: HarnessNode) -> None:
        robot = node.robot
        self._controllers = [
            _TrajectoryClient(node, action, robot.columns_of(arms))
            for action, arms in robot.controllers().items()
        ]
        self._grippers = [_GripperClient(node, arm) for arm in robot.by_arm.values()]
        self._clients: list[_TrajectoryClient | _GripperClient] = [*self._controllers, *self._grippers]
        self._activity = Activity(node, [action for _, _, action in robot.actions()])

    def missing(self) -> str:
        absent = next(filter(None, (client.absent() for client in self._clients)), "")
        return self._activity.inactive() or absent or self._activity.unheard()

    def follow(
        self, trajectory: JointTrajectory, desired: Callable[[int, Floats], None] | None = None
    ) -> None:
        """Every goal is on its way before any answer is awaited."""
        for controller in self._controllers:
            controller.send(trajectory, desired)
        for controller in self._controllers:
            controller.await_acceptance()

    def arrived(self) -> bool:
        return all(controller.arrived() for controller in self._controllers)

    def has_other_goal(self) -> bool:
        return any(controller.has_other_goal() for controller in self._controllers)

    def grip(self, arm: int, width_m: float) -> None:
        self._grippers[arm].send(width_m)

    def await_grip_acceptance(self, arm: int) -> None:
        self._grippers[arm].await_acceptance()

    def grip_gave_up(self, arm: int) -> bool:
        return self._grippers[arm].gave_up()

    def halt(self) -> None:
        for client in self._clients:
            client.halt()

    def halted(self) -> bool:
        return all(controller.halted() for controller in self._controllers)

    def forget(self) -> None:
        for controller in self._controllers:
            controller.forget()

    def watch(self) -> None:
        inactive = self._activity.inactive()
        if inactive:
            raise ArmFault(inactive)
        for client in self._clients:
            client.watch()


class _TrajectoryClient:
    """Of one controller, which has these `columns` of the robot's joints."""

    def __init__(self, node: HarnessNode, action: str, columns: list[int]) -> None:
        self._joints, self._columns = node.robot.joints, columns
        self._arm = ActionCaller(node, control_actions.FollowJointTrajectory, action, ArmFault)
        # The ROS 2 action protocol names this service, and defines an empty request as "every goal".
        self._cancel_all = ServiceCaller(node, CancelGoal, f"{action}/_action/cancel_goal", ArmFault)
        self._accept_s = node.settings.hardware.stall_s if node.on_wall_clock else ANSWER_S
        self._trajectory: SentGoal | None = None
        self._unended: list[SentGoal] = []
        self._cancelling: Any = None
        self._statuses = b""
        """The latest list of every client's recent goals, until it is needed and decoded."""
        self._listed: dict[bytes, bool] = {}
        self._earlier: set[bytes] = set()
        """The goals that were listed when we sent our first."""
        self._sent: list[SentGoal] = []
        if node.on_wall_clock:
            node.subscribe(
                GoalStatusArray, f"{action}/_action/status", self._hear_statuses, LATCHED, raw=True
            )

    def _hear_statuses(self, raw: bytes) -> None:
        self._statuses = raw

    def _goals(self) -> dict[bytes, bool]:
        """Whether each listed goal runs."""
        if self._statuses:
            listed = deserialize_message(self._statuses, GoalStatusArray).status_list
            self._listed = {bytes(each.goal_info.goal_id.uuid): each.status in _RUNNING for each in listed}
            self._statuses = b""
        return self._listed

    def has_other_goal(self) -> bool:
        ours = {goal.id for goal in self._sent}
        if not ours:
            return any(self._goals().values())
        # Ours may be listed before its answer says which it is.
        return b"" not in ours and bool(self._goals().keys() - ours - self._earlier)

    def absent(self) -> str:
        return (
            "" if self._arm.is_ready() and self._cancel_all.is_ready() else f"nothing serves {self._arm.name}"
        )

    def send(self, trajectory: JointTrajectory, desired: Callable[[int, Floats], None] | None) -> None:
        feedback = (lambda heard: self._hear(heard.feedback, desired)) if desired else None
        goal = self._trajectory = self._arm.send(
            feedback, trajectory=self._message(trajectory.of_joints(self._columns))
        )
        self._unended = [each for each in self._unended if not each.ended] + [goal]
        if not self._sent:
            self._earlier = set(self._goals())
        self._sent.append(goal)

    def await_acceptance(self) -> None:
        if self._trajectory:  # None if a stop came while another controller's answer was awaited
            self._arm.await_acceptance(self._trajectory, self._accept_s)

    def _message(self, trajectory: JointTrajectory) -> Any:
        arrays = (trajectory.positions_rad, trajectory.velocities_rad_s, trajectory.accelerations_rad_s2)
        points = [
            JointTrajectoryPoint(positions=p, velocities=v, accelerations=a, time_from_start=to_duration(t))
            for t, p, v, a in zip(*(each.tolist() for each in (trajectory.times_ns, *arrays)), strict=True)
        ]
        message = TrajectoryMessage(
            joint_names=[self._joints[column] for column in self._columns], points=points
        )
        message.header.stamp = to_time(trajectory.start_ns)
        return message

    def _hear(self, feedback: Any, desired: Callable[[int, Floats], None]) -> None:
        by_name = dict(zip(feedback.joint_names, feedback.desired.positions, strict=False))
        joints_rad = np.array([by_name.get(name, np.nan) for name in self._joints])
        if np.isfinite(joints_rad[self._columns]).all():
            desired(nanoseconds(feedback.header.stamp), joints_rad)

    def arrived(self) -> bool:
        goal = self._trajectory
        if goal is None or not goal.ended:
            return False
        return goal.status == GoalStatus.STATUS_SUCCEEDED and not goal.result.error_code

    def halt(self) -> None:
        if self._cancelling is None or self._cancelling.done():
            self._cancelling = self._cancel_all.send()
        for goal in self._unended:
            if not goal.answered:  # it may reach the driver after that request
                goal.cancel()
        self._trajectory = None
        self._sent.clear()

    def halted(self) -> bool:
        if self._cancelling is None or not self._cancelling.done():
            return False
        return not any(self._goals().values()) and all(goal.ended for goal in self._unended)

    def forget(self) -> None:
        self._unended, self._cancelling, self._listed = [], None, dict.fromkeys(self._goals(), False)

    def watch(self) -> None:
        goal = self._trajectory
        if goal and not goal.ended and not self._arm.is_ready():
            raise ArmFault(f"{self._arm.name} vanished during a goal")
        if goal and goal.accepted and goal.ended and not self.arrived():
            # A cancelled goal reports error code 0.
            how = "cancelled" if goal.status == GoalStatus.STATUS_CANCELED else "aborted"
            detail = f"{_ERROR_CODES.get(goal.result.error_code, '')} {goal.result.error_string}".strip()
            raise ArmFault(f"{self._arm.name} {how} the goal{': ' if detail else ''}{detail}")


class _GripperClient:
    def __init__(self, node: HarnessNode, arm: Robot) -> None:
        self._node, self._robot, self._wiring = node, arm, arm.ros
        self._gripper: ActionCaller | None = None
        self._gripper_type = ""
        self._grip: SentGoal | None = None

    def absent(self) -> str:
        self._gripper = self._gripper or self._find_gripper()
        if not (self._gripper and self._gripper.is_ready()):
            name = self._node.resolve_topic_name(self._wiring.gripper_action)
            kind = GRIPPER_TYPES.get(self._wiring.gripper_type, "gripper action")
            return f"nothing serves {name} as a {kind}"
        return ""

    def _find_gripper(self) -> ActionCaller | None:
        """Both stock controllers use one action name, so only the graph can tell the type."""
        name = self._node.resolve_topic_name(self._wiring.gripper_action)
        offered = dict(get_action_names_and_types(self._node)).get(name, ())
        for key, kind in GRIPPER_TYPES.items():
            if self._wiring.gripper_type in ("auto", key) and f"control_msgs/action/{kind}" in offered:
                self._gripper_type = key
                return ActionCaller(self._node, getattr(control_actions, kind), name, ArmFault)
        return None

    def send(self, width_m: float) -> None:
        assert self._gripper is not None
        position = self._robot.gripper.joint_of(width_m) if self._wiring.gripper_goal == "joint" else width_m
        effort = float(self._wiring.gripper_effort)
        if self._gripper_type == "parallel":
            command = JointState(name=[self._robot.gripper.joint], position=[position], effort=[effort])
        else:
            command = GripperCommand(position=float(position), max_effort=effort)
        self._grip = self._gripper.send(command=command)

    def await_acceptance(self) -> None:
        assert self._gripper is not None and self._grip is not None
        self._gripper.await_acceptance(self._grip)

    def gave_up(self) -> bool:
        grip = self._grip
        if grip is None or not (grip.accepted and grip.ended):
            return False
        return grip.status != GoalStatus.STATUS_SUCCEEDED or bool(grip.result.stalled)

    def halt(self) -> None:
        """The driver keeps the goal, so that nothing is dropped."""
        self._grip = None

    def watch(self) -> None:
        grip = self._grip
        if grip and grip.answered and not grip.accepted:
            raise ArmFault(f"the gripper's action {self._wiring.gripper_action} rejected the goal")
