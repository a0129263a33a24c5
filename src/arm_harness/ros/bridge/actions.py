"""The bridge's action servers, which behave as ros2_control's stock controllers do."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from control_msgs import action as control_actions
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.task import Future
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectoryPoint

from arm_harness.control.driver import JointTrajectory
from arm_harness.errors import ArmFault
from arm_harness.observation import JointReading
from arm_harness.ros.bridge.quirks import Quirks
from arm_harness.ros.nodes.base import RESULT_TIMEOUT_S, HarnessNode
from arm_harness.ros.wire.convert import nanoseconds, to_time
from arm_harness.worlds.sim.follower import Follower, rejection

GOAL_TOLERANCE_M = 0.002
STALL_STEP_M = 5e-5
STALL_TICKS = 10


class Servos(Protocol):
    """What the servers command: the simulator, or a LeRobot robot. Arms go by their numbers."""

    def goal_end_ns(self, arm: int) -> int: ...

    def read(self) -> JointReading: ...

    def follow(self, trajectory: JointTrajectory, arms: Sequence[int]) -> None: ...

    def grip(self, arm: int, width_m: float) -> None: ...

    def halt(self, arms: Sequence[int]) -> None: ...


class OneGoalServer:
    """A new goal replaces the running one, which ends as aborted."""

    def __init__(self, node: HarnessNode, kind: Any, name: str) -> None:
        self._node, self._kind = node, kind
        self.quirks = Quirks()
        self._goal: Any = None
        self._endings: dict[bytes, Any] = {}
        ActionServer(
            node,
            kind,
            name,
            self._execute,
            goal_callback=self._judge,
            handle_accepted_callback=self._accept,
            cancel_callback=self._cancel,
            result_timeout=RESULT_TIMEOUT_S,
        )

    def _why_not(self, request: Any) -> str:
        raise NotImplementedError

    def _start(self, request: Any) -> None:
        raise NotImplementedError

    def _hold(self) -> None:
        raise NotImplementedError

    def _judge(self, request: Any) -> Any:
        reason = self._why_not(request)
        if reason:
            self._node.get_logger().error(f"rejected a goal: {reason}")
        return GoalResponse.REJECT if reason else GoalResponse.ACCEPT

    def _accept(self, goal: Any) -> None:
        self.end(succeeded=False)
        self._goal, self._endings[bytes(goal.goal_id.uuid)] = goal, Future()
        self._start(goal.request)
        goal.execute()

    def _cancel(self, goal: Any) -> Any:
        if self.quirks.refuses_cancel:
            return CancelResponse.REJECT
        if goal is self._goal:
            self.abort()
        return CancelResponse.ACCEPT

    def abort(self) -> None:
        self._hold()
        self.end(succeeded=False)

    def end(self, succeeded: bool, **fields: Any) -> None:
        if self._goal is not None:
            self._node.resolve(
                self._endings[bytes(self._goal.goal_id.uuid)], {"succeeded": succeeded, **fields}
            )
            self._goal = None

    async def _execute(self, goal: Any) -> Any:
        fields = await self._endings[bytes(goal.goal_id.uuid)]
        del self._endings[bytes(goal.goal_id.uuid)]
        succeeded = fields.pop("succeeded")
        if goal.is_cancel_requested:
            goal.canceled()
        elif succeeded:
            goal.succeed()
        else:
            goal.abort()
        return self._kind.Result(**fields)


class TrajectoryServer(OneGoalServer):
    """`offset_ns` is what stamps are ahead of the simulator's time: zero in lockstep."""

    def __init__(self, node: HarnessNode, simulation: Servos, action: str) -> None:
        super().__init__(node, FollowJointTrajectory, action)
        self._simulation, self.arms = simulation, node.robot.controllers()[action]
        self._columns = node.robot.columns_of(self.arms)
        self._joints = [node.robot.joints[column] for column in self._columns]
        self._waiting: JointTrajectory | None = None
        self._desired: Follower | None = None
        self.offset_ns = 0

    def _parse(self, message: Any) -> JointTrajectory:
        if sorted(message.joint_names) != sorted(self._joints):
            raise ArmFault(f"the joints are {list(message.joint_names)}, not {self._joints}")
        order = [message.joint_names.index(name) for name in self._joints]
        arrays = []
        for name in ("positions", "velocities", "accelerations"):
            rows = [getattr(point, name) for point in message.points]
            if {len(row) for row in rows} - {len(order)} and any(rows):
                raise ArmFault(f"a point's {name} do not match the joints")
            arrays.append(np.array(rows)[:, order] if any(rows) else np.zeros((0, 0)))
        times_ns = np.array([nanoseconds(point.time_from_start) for point in message.points], dtype=np.int64)
        stamp_ns = nanoseconds(message.header.stamp)
        return JointTrajectory(stamp_ns and stamp_ns - self.offset_ns, times_ns, *arrays)

    def _why_not(self, request: Any) -> str:
        if self.quirks.inactive == "arm":
            return "the controller is not active"
        try:
            self._parsed = self._parse(request.trajectory)
        except ArmFault as fault:
            return str(fault)
        return rejection(self._parsed, len(self._joints), self._simulation.read().stamp_ns)

    def _start(self, request: Any) -> None:
        # On the wall clock physics runs up to a tick behind, so the goal waits for it to catch up.
        self._waiting = self._parsed
        if not self._node.on_wall_clock:
            self._begin()

    def _begin(self) -> None:
        if self._waiting:
            reading = self._simulation.read().of_joints(self._columns)
            goal = replace(self._waiting, start_ns=self._waiting.start_ns or reading.stamp_ns)
            self._waiting = None
            if rejection(goal, len(self._joints), reading.stamp_ns):
                self.end(succeeded=False, error_code=FollowJointTrajectory.Result.OLD_HEADER_TIMESTAMP)
                return
            self._simulation.follow(goal, self.arms)
            self._desired = Follower(goal, reading) if self._node.on_wall_clock else None

    def _hold(self) -> None:
        self._waiting = None
        self._simulation.halt(self.arms)

    def update(self, reading: JointReading) -> None:
        """After the physics has run."""
        self._begin()
        if self._goal is None:
            return
        reading = reading.of_joints(self._columns)
        if reading.stamp_ns >= self._simulation.goal_end_ns(self.arms[0]):
            self.end(succeeded=True)
        elif self._desired:
            positions, speeds = (each[0] for each in self._desired.sample(np.array([reading.stamp_ns])))
            feedback = FollowJointTrajectory.Feedback(
                joint_names=self._joints,
                desired=_point(positions, speeds),
                actual=_point(reading.joints_rad, reading.speeds_rad_s),
                error=_point(positions - reading.joints_rad, speeds - reading.speeds_rad_s),
            )
            feedback.header.stamp = to_time(reading.stamp_ns + self.offset_ns)
            self._goal.publish_feedback(feedback)


def _point(positions: Any, velocities: Any) -> Any:
    return JointTrajectoryPoint(positions=positions.tolist(), velocities=velocities.tolist())


class GripperServer(OneGoalServer):
    def __init__(self, node: HarnessNode, simulation: Servos, arm: int) -> None:
        own = list(node.robot.by_arm.values())[arm]
        self._simulation, self._arm, self._profile, self._wiring = simulation, arm, own.gripper, own.ros
        self._parallel = self._wiring.gripper_type == "parallel"
        kind = control_actions.ParallelGripperCommand if self._parallel else control_actions.GripperCommand
        super().__init__(node, kind, self._wiring.gripper_action)

    def _why_not(self, request: Any) -> str:
        positions = request.command.position if self._parallel else [request.command.position]
        return "" if len(positions) == 1 and np.isfinite(positions[0]) else "it needs one finite position"

    def _start(self, request: Any) -> None:
        position = request.command.position[0] if self._parallel else request.command.position
        self._wanted_m = (
            self._profile.width_of(position) if self._wiring.gripper_goal == "joint" else position
        )
        self._last_m, self._still_ticks = self._simulation.read().widths_m[self._arm], 0
        if not self._is_dead():
            self._simulation.grip(self._arm, self._wanted_m)

    def _is_dead(self) -> bool:
        """Unlike the trajectory controller, an inactive gripper controller accepts goals."""
        return self.quirks.gripper == "dead" or self.quirks.inactive == "gripper"

    def _hold(self) -> None:
        self._simulation.grip(self._arm, self._simulation.read().widths_m[self._arm])

    def update(self, reading: JointReading) -> None:
        """For each tick that has run."""
        if self._goal is None or self._is_dead():
            return
        width_m = reading.widths_m[self._arm]
        self._still_ticks = self._still_ticks + 1 if abs(width_m - self._last_m) < STALL_STEP_M else 0
        self._last_m = width_m
        reached = abs(width_m - self._wanted_m) < GOAL_TOLERANCE_M
        if reached or self._still_ticks >= STALL_TICKS:
            position = self._profile.joint_of(width_m)
            state = JointState(name=[self._profile.joint], position=[position])
            where = {"state": state} if self._parallel else {"position": position}
            stalled = not reached and self.quirks.gripper != "franka"
            self.end(reached, reached_goal=reached, stalled=stalled, **where)
