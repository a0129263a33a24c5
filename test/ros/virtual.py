"""The controller node's own supervisor, watchdogs and controller on a virtual driver, without ROS."""

import heapq
from functools import cache
from itertools import count
from types import SimpleNamespace
from unittest import mock

import numpy as np

from arm_harness.control.chunk import TICK_NS
from arm_harness.control.controller import Controller
from arm_harness.control.driver import JointTrajectory
from arm_harness.control.paced import PacedDrive
from arm_harness.control.planner import Planner
from arm_harness.control.supervisor import Supervisor
from arm_harness.errors import ArmFault, Stopped
from arm_harness.robot.profile import load_robot
from arm_harness.ros.driver.joint_states import JointTable
from arm_harness.settings.hardware import HardwareSettings
from ros.doubles import line
from ros.virtual_driver import CYCLE_NS, Goal, Knobs, VirtualDriver, stamp

ROBOT = load_robot("ur5e")


@cache
def planner():
    """Making one takes longer than a short episode does."""
    return Planner(ROBOT)


def message_of(goal):
    rows = zip(
        goal.times_ns.tolist(),
        goal.positions_rad,
        goal.velocities_rad_s,
        goal.accelerations_rad_s2,
        strict=True,
    )
    points = [
        SimpleNamespace(time_from_start=stamp(t), positions=p, velocities=v, accelerations=a)
        for t, p, v, a in rows
    ]
    header = SimpleNamespace(stamp=stamp(goal.start_ns))
    return SimpleNamespace(header=header, joint_names=ROBOT.joints, points=points)


class VirtualActuators:
    """Stands in for RosActuators, whose own tests run over DDS."""

    def __init__(self, rig):
        self.rig, self.knobs = rig, rig.knobs
        self.goal = self.gripping = self.cancelling = None
        self.unended, self.sent_s, self.ours = [], [], []

    def missing(self):
        if self.knobs.down:
            return "nothing serves the trajectory action"
        return f"the controller of the {self.knobs.inactive} is inactive" if self.knobs.inactive else ""

    def send(self, request):
        self.rig.post(lambda: self.knobs.down or request())

    def follow(self, trajectory, desired):
        goal = self.goal = Goal(desired=desired)
        self.unended.append(goal)
        if not self.ours:
            self.earlier = self.rig.driver.listed[1]
        self.ours.append(goal)
        self.sent_s.append(self.rig.steady_s())
        self.send(lambda: self.rig.driver.follow(goal, message_of(trajectory)))
        while goal.status == "sent" and self.rig.steady_s() - self.sent_s[-1] < 1:
            self.rig.pause(0)
        if goal.status in ("sent", "rejected"):
            raise ArmFault("the trajectory action did not accept the goal")

    def arrived(self):
        return bool(self.goal) and self.goal.status == "succeeded"

    def grip(self, arm, width_m):
        goal = self.gripping = Goal()
        self.send(lambda: self.rig.driver.start_grip(goal, width_m))

    def grip_gave_up(self, arm):
        return bool(self.gripping) and self.gripping.status in ("aborted", "stalled")

    def halt(self):
        request = self.cancelling = Goal()
        self.goal, self.gripping, self.ours = None, None, []
        self.send(lambda: (self.rig.driver.cancel_all(), self.rig.driver.tell(request, "succeeded")))

    def halted(self):
        return (
            self.cancelling.ended
            and self.rig.driver.goal is None
            and all(goal.ended for goal in self.unended)
        )

    def has_other_goal(self):
        running, accepted = self.rig.driver.listed
        return bool(set(accepted) - {None, *self.ours, *self.earlier}) if self.ours else running is not None

    def forget(self):
        self.unended = []

    def watch(self):
        if self.missing():
            raise ArmFault(self.missing())
        if self.goal and self.goal.status in ("aborted", "cancelled"):
            raise ArmFault(f"the trajectory action {self.goal.status} the goal")


class Rig:
    """Armed, and at the start of an episode. It is also the time."""

    def __init__(self, speed=1.0, seed=0, **knobs):
        self.knobs, self.due, self.order = Knobs(**knobs), [], count()
        limits = HardwareSettings(enabled=True, speed=speed)
        table = JointTable(ROBOT, limits.joints_timeout_s, self.steady_s, lambda: self.driver.host_ns)
        self.driver = VirtualDriver(ROBOT, self.knobs, self.post, table.hear, seed)
        self.record, self.actuators = self.driver.record, VirtualActuators(self)
        self.drive = PacedDrive(ROBOT, self.actuators, table, self, limits)
        with mock.patch("arm_harness.control.controller.Planner", lambda *_: planner()):
            self.controller = Controller(ROBOT, self.drive, self.drive)
        self.supervisor = Supervisor(self.controller, self.drive, self, limits, lambda _: None)
        self.pause(0.05)
        self.refusal = self.supervisor.resume()
        if not self.refusal:
            self.begin()

    def steady_s(self):
        return self.driver.now_s

    def after(self, span_s, event):
        heapq.heappush(self.due, (self.driver.host_ns + round(span_s * 1e9), next(self.order), event))

    def post(self, event):
        self.after(self.knobs.delay_s, event)

    def pause(self, span_s):
        for _ in range(max(round(span_s * 1e9 / CYCLE_NS), 1)):
            self.driver.cycle()
            while self.due and self.due[0][0] <= self.driver.host_ns:
                heapq.heappop(self.due)[2]()
            if self.driver.host_ns % TICK_NS == 0:
                self.supervisor.tick()
            self.supervisor.check()

    def begin(self):
        self.setpoint = self.supervisor.begin()

    def run(self, velocity_m_s, steps=10, width_m=None):
        with self.supervisor.working():
            receipt = self.controller.execute(line(self.setpoint, velocity_m_s, steps, width_m))
        self.setpoint = receipt.commanded
        return receipt

    def brake(self):
        with self.supervisor.working():
            receipt = self.controller.brake()
        self.setpoint = receipt.commanded
        return receipt

    def stop(self):
        self.supervisor.trip(Stopped("stop was requested"))

    def send_foreign_goal(self, turn_rad=1.0, span_s=5.0, listed=True):
        """As MoveIt would, to bring the arm home. A trajectory sent by topic is not listed."""
        end = self.driver.joints[None] + np.eye(1, len(ROBOT.joints)) * turn_rad
        goal = JointTrajectory(0, np.array([round(span_s * 1e9)]), end, 0 * end, 0 * end)
        self.driver.follow(Goal() if listed else None, message_of(goal), foreign=True)

    def is_smooth(self):
        """A goal from rest starts at the measured joints, so by the sensor's noise from the command."""
        position, velocity, acceleration = np.max(self.record.jumps, axis=0)
        return position < 2e-5 + 6 * self.knobs.noise_rad and velocity < 2e-4 and acceleration < 2e-2

    def hardest_acceleration(self):
        return np.abs(np.array(self.record.commands)[:, 2]).max()
