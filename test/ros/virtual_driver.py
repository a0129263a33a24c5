"""A ros2_control arm in virtual time, with a clock of its own. It shares no code with the bridge."""

from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np

from ros.strict_trajectory import Trajectory, why_rejected

CYCLE_NS = 5_000_000
FEEDBACK_CYCLES = 10
STATE_CYCLES = 2


def stamp(ns):
    return SimpleNamespace(sec=ns // 10**9, nanosec=ns % 10**9)


@dataclass
class Knobs:
    """Any of these may change while the driver runs."""

    offset_s: float = 0.0  # of the driver's clock
    delay_s: float = 0.0  # of every message, beyond one cycle
    lag_s: float = 0.0  # the arm's time constant
    noise_rad: float = 0.0
    slider: float = 1.0
    feedback: bool = True
    frozen: bool = False  # the arm stands still while the goal's time runs on
    steady_error_rad: float = 0.0  # over the goal tolerance, so that no goal ends
    joints: str = "ok"  # or "silent", "nan"
    inactive: str = ""  # or "arm", "gripper"
    refuses_cancel: bool = False
    down: bool = False  # the process is gone
    gripper: str = "stock"  # or "franka", "dead", "never stalls"
    gripper_late_s: float = 0.0
    object_m: float = 0.0


@dataclass(eq=False)
class Goal:
    """What its client knows of it. `status` ends as succeeded, aborted, stalled, cancelled or rejected."""

    status: str = "sent"
    desired: object = None

    @property
    def ended(self):
        return self.status not in ("sent", "accepted")


@dataclass
class Record:
    commands: list = field(default_factory=list)
    jumps: list = field(default_factory=list)  # of position, velocity and acceleration, as each goal began
    rejections: list = field(default_factory=list)
    takeovers: list = field(default_factory=list)  # how long another's motion had run when ours replaced it
    joins: int = 0
    moved_s: float = 0.0  # when the command last moved along a goal


class VirtualDriver:
    """`post` runs a function at the client's end, after the network's delay."""

    def __init__(self, robot, knobs, post, publish, seed):
        self.robot, self.knobs, self.post, self.publish = robot, knobs, post, publish
        self.rng, self.record = np.random.default_rng(seed), Record()
        self.host_ns = self.goal_ns = 10**12
        self.joints, self.speeds = np.array(robot.home_rad), np.zeros(len(robot.joints))
        self.width_m = self.wanted_m = robot.gripper.open_width_m
        self.goal = self.grip = None
        self.accepted = ()
        self.listed = self.last_listed = (None, ())  # the running goal, and all that were accepted
        self.grip_s = self.fingers_moved_s = 0.0
        self.hold()

    @property
    def now_s(self):
        return self.host_ns / 1e9

    @property
    def stamp_ns(self):
        return self.host_ns + round(self.knobs.offset_s * 1e9)

    def tell(self, goal, status):
        if goal:
            self.post(lambda: setattr(goal, "status", status))

    def hold(self):
        self.trajectory = self.goal = self.foreign_s = None
        self.command = np.array([self.joints, 0 * self.joints, 0 * self.joints])

    def follow(self, goal, message, foreign=False):
        reason = why_rejected(message, self.robot.joints, self.stamp_ns)
        if reason or self.knobs.inactive == "arm":
            self.record.rejections += [reason] if reason else []
            self.tell(goal, "rejected")
            return
        self.tell(self.goal, "aborted")
        self.tell(goal, "accepted")
        if not foreign and self.foreign_s is not None and self.goal_ns < self.trajectory.end_ns:
            self.record.takeovers.append(self.now_s - self.foreign_s)
        self.foreign_s = self.now_s if foreign else None
        self.accepted += (goal,)
        self.record.joins += self.goal is not None
        self.trajectory = Trajectory(message, self.robot.joints, self.stamp_ns, self.joints, self.speeds)
        self.goal, self.goal_ns = goal, self.stamp_ns
        if not foreign:
            self.record.jumps.append(np.abs(self.trajectory.sample(self.goal_ns) - self.command).max(axis=1))

    def cancel_all(self):
        if self.goal and not self.knobs.refuses_cancel:
            self.tell(self.goal, "cancelled")
            self.hold()

    def start_grip(self, goal, width_m):
        self.tell(goal, "accepted")
        if self.grip is None:
            self.grip_s = self.now_s
        self.grip, self.wanted_m, self.fingers_moved_s = goal, width_m, self.now_s

    def cycle(self):
        self.host_ns += CYCLE_NS
        if self.knobs.down or self.knobs.inactive == "arm":
            self.tell(None if self.knobs.down else self.goal, "aborted")
            self.hold()
        if not self.knobs.down:
            self.move_arm()
            self.move_fingers()
            self.publish_joints()
            self.publish_status()
            if self.goal and self.host_ns // CYCLE_NS % FEEDBACK_CYCLES == 0:
                self.report()

    def move_arm(self):
        self.goal_ns += round(CYCLE_NS * self.knobs.slider)
        if self.trajectory:
            before, self.command = self.command, self.trajectory.sample(self.goal_ns)
            if before[0].tolist() != self.command[0].tolist():
                self.record.moved_s = self.now_s
        self.record.commands.append(self.command)
        share = 0.0 if self.knobs.frozen else CYCLE_NS / (CYCLE_NS + self.knobs.lag_s * 1e9)
        step = share * (self.command[0] - self.joints)
        self.joints, self.speeds = self.joints + step, step / (CYCLE_NS / 1e9)

    def move_fingers(self):
        knobs = self.knobs
        if self.grip is None or knobs.gripper == "dead" or knobs.inactive == "gripper":
            return
        most_m = self.robot.gripper.speed_m_s * CYCLE_NS / 1e9
        step_m = min(max(max(self.wanted_m, knobs.object_m) - self.width_m, -most_m), most_m)
        if self.now_s - self.grip_s < knobs.gripper_late_s:
            step_m, self.fingers_moved_s = 0.0, self.now_s
        if abs(step_m) > 1e-9:
            self.width_m, self.fingers_moved_s = self.width_m + step_m, self.now_s
        still_s, ending = self.now_s - self.fingers_moved_s, ""
        if abs(self.width_m - self.wanted_m) < 1e-6:
            ending = "succeeded"
        elif knobs.gripper == "franka" and still_s > 0.05:
            ending = "aborted"
        elif knobs.gripper == "stock" and still_s > 1.0:
            ending = "stalled"
        if ending:
            self.tell(self.grip, ending)
            self.grip = None

    def publish_joints(self):
        if self.knobs.joints == "silent" or self.host_ns // CYCLE_NS % STATE_CYCLES:
            return
        joints = self.joints + self.knobs.noise_rad * self.rng.standard_normal(len(self.joints))
        joints[0] += self.knobs.steady_error_rad
        if self.knobs.joints == "nan":
            joints[2] = np.nan
        gripper = self.robot.gripper
        message = SimpleNamespace(
            header=SimpleNamespace(stamp=stamp(self.stamp_ns)),
            name=[*self.robot.joints, gripper.joint],
            position=[*joints.tolist(), gripper.joint_of(self.width_m)],
            velocity=[],
        )
        self.post(lambda: self.publish(message))

    def publish_status(self):
        if (self.goal, self.accepted) != self.last_listed:
            listed = self.last_listed = self.goal, self.accepted
            self.post(lambda: setattr(self, "listed", listed))

    def report(self):
        goal, stamp_ns, desired = self.goal, self.stamp_ns, self.command[0]
        if self.goal_ns >= self.trajectory.end_ns and not self.knobs.steady_error_rad:
            self.tell(goal, "succeeded")
            self.goal = None
        elif self.knobs.feedback and goal.desired:
            self.post(lambda: goal.desired(stamp_ns, desired))
