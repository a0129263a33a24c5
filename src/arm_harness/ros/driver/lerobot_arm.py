"""A LeRobot `Robot` that follows trajectories. LeRobot itself only takes one target position at a time."""

from collections.abc import Sequence

import numpy as np

from arm_harness.control.driver import JointTrajectory
from arm_harness.errors import BadInput, unknown_name
from arm_harness.geometry import Floats
from arm_harness.observation import JointReading, Pixels
from arm_harness.robot.profile import Robot
from arm_harness.settings.student import LeRobotSettings
from arm_harness.util.guest import START_TIMEOUT_S, Guest
from arm_harness.worlds.sim.follower import Follower

GRIPPER = "gripper.pos"
ANSWER_S = 2.0


class LeRobotArm:
    """It sends nothing until it has a goal. Call `step` once before anything else."""

    def __init__(self, robot: Robot, settings: LeRobotSettings) -> None:
        if robot.arms:
            raise BadInput(f"the LeRobot driver moves one arm, and {robot.name} has {len(robot.arms)}")
        python = settings.required_python()
        self._guest = Guest("lerobot_robot", python, title="the LeRobot robot", setting="lerobot.python")
        facts = self._guest.call("open", START_TIMEOUT_S, config=settings.robot)
        self._motors = _motors(robot, facts["actions"])
        ours = [camera.name for camera in robot.cameras]
        renamed = {name: settings.cameras.get(name, name) for name in facts["cameras"]}
        self.cameras = {theirs: name for theirs, name in renamed.items() if name in ours}
        """Our name for each of LeRobot's cameras that the robot profile lists."""
        self._guest.call("connect", START_TIMEOUT_S)
        self._percent_per_m = 100 / robot.gripper.open_width_m
        self._follower: Follower | None = None
        self._target_rad: Floats | None = None
        self._target_percent: float | None = None

    def read(self) -> JointReading:
        return self._reading

    def goal_end_ns(self, arm: int) -> int:
        return self._follower.end_ns if self._follower else 0

    def follow(self, trajectory: JointTrajectory, arms: Sequence[int] = ()) -> None:
        self._follower = Follower(trajectory, self._reading)

    def halt(self, arms: Sequence[int] = ()) -> None:
        self._follower = None
        self._target_rad = self._reading.joints_rad

    def grip(self, arm: int, width_m: float) -> None:
        self._target_percent = float(np.clip(width_m * self._percent_per_m, 0, 100))

    def step(self, now_ns: int, *, with_pictures: bool) -> dict[str, Pixels]:
        """Command the trajectory's position for `now_ns`, and read the robot. Returns its pictures."""
        speeds_rad_s = np.zeros(len(self._motors))
        if self._follower:
            positions, speeds = self._follower.sample(np.array([now_ns]))
            self._target_rad, speeds_rad_s = positions[0], speeds[0]
        cameras = self.cameras if with_pictures else {}
        keys = [*self._motors, GRIPPER, *cameras]
        seen = self._guest.call("exchange", ANSWER_S, action=self._action(), keys=keys)
        # LeRobot measures no speeds, so a new goal leads on from the commanded one.
        self._reading = JointReading(
            stamp_ns=now_ns,
            joints_rad=np.radians([float(seen[motor]) for motor in self._motors]),
            speeds_rad_s=speeds_rad_s,
            widths_m=(float(seen[GRIPPER]) / self._percent_per_m,),
        )
        return {name: seen[theirs] for theirs, name in cameras.items()}

    def close(self) -> None:
        self._guest.close()

    def _action(self) -> dict[str, float] | None:
        """Some robots want every motor in each action, so the part that has no goal holds where it is."""
        if self._target_rad is None and self._target_percent is None:
            return None
        if self._target_rad is None:
            self._target_rad = self._reading.joints_rad
        if self._target_percent is None:
            self._target_percent = self._reading.widths_m[0] * self._percent_per_m
        degrees = dict(zip(self._motors, np.degrees(self._target_rad).tolist(), strict=True))
        return degrees | {GRIPPER: self._target_percent}


def _motors(robot: Robot, actions: list[str]) -> list[str]:
    """LeRobot's key for each of the profile's joints. Some URDFs add `_joint` to a motor's name."""
    motors = [
        f"{joint}.pos" if f"{joint}.pos" in actions else f"{joint.removesuffix('_joint')}.pos"
        for joint in robot.joints
    ]
    for key in (*motors, GRIPPER):
        if key not in actions:
            raise BadInput(f"robot {robot.name} needs an {unknown_name('LeRobot motor', key, actions)}")
    return motors
