"""The controller on the wall clock, in virtual time, so that every seam can be judged exactly."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arm_harness.control.controller import Controller
from arm_harness.control.paced import PacedDrive
from arm_harness.core.errors import ArmFault
from arm_harness.core.observation import JointReading
from arm_harness.robot.profile import load_robot
from arm_harness.settings.hardware import HardwareSettings
from ros.doubles import line
from ros.strict_trajectory import Trajectory, why_rejected

ROBOT = load_robot("ur5e")
STEP_NS = 5_000_000
SIDEWAYS = np.array([0.0, 0.08, 0.0])


def stamp(ns):
    return SimpleNamespace(sec=ns // 10**9, nanosec=ns % 10**9)


class Rig:
    """A trajectory controller, its arm and the time. A goal takes 5 ms to arrive."""

    def __init__(self, speed=1.0, slider=1.0, lag_rad=0.0, feedback=True):
        self.slider, self.lag_rad, self.feedback = slider, lag_rad, feedback
        self.frozen = False
        self.now_ns = self.goal_ns = 10**12
        self.joints, self.width_m = np.array(ROBOT.home_rad), 0.08
        self.command = np.array([self.joints, 0 * self.joints, 0 * self.joints])
        self.goal, self.done = None, False
        self.commands, self.jumps, self.joins = [self.command], [], 0
        self.drive = PacedDrive(
            self, self.read, self, ROBOT.joints, HardwareSettings(enabled=True, speed=speed)
        )
        self.controller = Controller(ROBOT, self.drive, self.drive)
        self.setpoint = self.controller.begin()

    def run(self, velocity_m_s, steps=10):
        receipt = self.controller.execute(line(self.setpoint, velocity_m_s, steps))
        self.setpoint = receipt.commanded
        return receipt

    def read(self):
        return JointReading(self.now_ns, self.joints, self.command[1], self.width_m)

    def follow(self, goal, desired):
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
        message = SimpleNamespace(
            header=SimpleNamespace(stamp=stamp(goal.start_ns)), joint_names=ROBOT.joints, points=points
        )
        self.step()
        assert not why_rejected(message, ROBOT.joints, self.now_ns)
        self.joins += bool(self.goal and not self.done)
        self.goal = Trajectory(message, ROBOT.joints, self.now_ns, self.joints, self.command[1])
        self.goal_ns, self.desired, self.done = self.now_ns, desired, False
        self.jumps.append(np.abs(self.goal.sample(self.goal_ns) - self.command).max(axis=1))

    def arrived(self):
        return self.done

    def grip(self, width_m):
        self.width_m = width_m

    def halt(self):
        self.goal = None

    def stamp_ns(self):
        return self.now_ns

    def steady_s(self):
        return self.now_ns / 1e9

    def pause(self, span_s):
        for _ in range(max(round(span_s * 1e9 / STEP_NS), 1)):
            self.step()

    def step(self):
        self.now_ns += STEP_NS
        self.goal_ns += round(STEP_NS * self.slider)
        if self.goal:
            self.command = self.goal.sample(self.goal_ns)
            lag = self.lag_rad * self.command[1].any()
            self.joints = (
                self.joints
                if self.frozen
                else np.clip(self.joints, self.command[0] - lag, self.command[0] + lag)
            )
        self.commands.append(self.command)
        if self.now_ns % 50_000_000 == 0:
            if self.goal and not self.done:
                self.done = self.goal_ns >= self.goal.end_ns
                if self.feedback and not self.done:
                    self.desired(self.now_ns, self.command[0])
            self.drive.watch()

    def assert_smooth(self):
        position, velocity, acceleration = np.max(self.jumps, axis=0)
        assert position < 1e-5 and velocity < 1e-4 and acceleration < 1e-2
        hardest = np.abs(np.array(self.commands)[:, 2]).max()
        assert hardest <= ROBOT.limits.joint_acceleration_rad_s2 * self.drive.speed**2 * (1 + 1e-6)


@pytest.mark.parametrize("feedback", [True, False])
@pytest.mark.parametrize("speed", [1.0, 0.25])
def test_chunks_join_without_stopping_or_stepping_back_while_the_arm_lags(speed, feedback):
    rig = Rig(speed, lag_rad=0.02, feedback=feedback)
    for _ in range(4):
        rig.run(SIDEWAYS)
        rig.pause(0.03)
    pan, pan_speed = np.array(rig.commands)[:, :2, 0].T
    assert rig.joins == 3 and np.diff(pan).min() >= 0
    assert pan_speed[len(pan) // 8 :].min() > 0.12 * speed
    assert len(pan) * STEP_NS / 1e9 == pytest.approx(1.9 / speed, abs=0.1)
    rig.assert_smooth()


def test_a_reversal_at_full_speed_keeps_the_acceleration_limit_across_the_seam():
    rig = Rig()
    rig.run(3 * SIDEWAYS)
    assert rig.run(-3 * SIDEWAYS).refusal is None and rig.joins == 1
    rig.controller.brake()
    rig.assert_smooth()


def test_the_tail_stops_the_arm_by_itself_and_a_late_chunk_starts_from_rest():
    rig = Rig()
    rig.run(3 * SIDEWAYS)
    rig.pause(1.0)
    assert not rig.command[1].any() and rig.done
    assert rig.run(3 * SIDEWAYS).steps == 10 and rig.joins == 0
    rig.assert_smooth()


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    slider=st.sampled_from([1.0, 1.0, 0.6, 0.25]),
    chunks=st.lists(
        st.tuples(st.floats(-0.1, 0.1), st.integers(3, 10), st.floats(0, 0.25)), min_size=2, max_size=4
    ),
)
def test_no_lateness_or_slider_makes_a_kink_or_a_fault(slider, chunks):
    rig = Rig(slider=slider)
    rig.run(SIDEWAYS)
    for speed_m_s, steps, late_s in chunks:
        rig.pause(late_s)
        assert rig.run([speed_m_s / 2, speed_m_s, 0.0], steps).steps == steps
    receipt = rig.controller.brake()
    assert receipt.reached.position_m == pytest.approx(receipt.commanded.tool.position_m, abs=2e-4)
    rig.assert_smooth()


@pytest.mark.parametrize("velocity_m_s", [SIDEWAYS, 0 * SIDEWAYS])
def test_a_slider_at_a_quarter_is_no_stall_even_where_the_goal_stands_still(velocity_m_s):
    rig = Rig(slider=0.25)
    rig.run(velocity_m_s, 20)
    rig.controller.brake()
    assert len(rig.commands) * STEP_NS / 1e9 > 4


@pytest.mark.parametrize(
    ("knob", "value", "speed", "words"),
    [
        ("slider", 0.0, 1.0, "the trajectory has made no progress"),
        ("frozen", True, 1.0, "shoulder_pan_joint is 0.1"),
        ("frozen", True, 0.25, "the arm has not moved"),
    ],
)
def test_each_kind_of_protective_stop_is_a_fault_within_two_seconds(knob, value, speed, words):
    rig = Rig(speed)
    rig.run(SIDEWAYS)
    setattr(rig, knob, value)
    since_s = rig.steady_s()
    with pytest.raises(ArmFault, match=words):
        for _ in range(4):
            rig.run(SIDEWAYS)
    assert rig.steady_s() - since_s < 2


def test_a_stuck_arm_is_noticed_across_short_goals_with_rests_between():
    rig = Rig()
    rig.frozen = True
    with pytest.raises(ArmFault, match="the arm has not moved"):
        for _ in range(4):
            rig.run(SIDEWAYS / 4)
            rig.setpoint = rig.controller.brake().commanded


def test_an_arm_that_lags_when_it_sets_off_after_a_long_hold_is_not_stuck():
    rig = Rig(lag_rad=0.05)
    rig.run(0 * SIDEWAYS, 40)
    assert rig.run(SIDEWAYS, 20).steps == 20


def test_a_grip_that_changed_since_the_observation_voids_the_approval():
    rig = Rig()
    rig.width_m = 0.03
    rig.controller.state(rig.read())
    rig.width_m = 0.0
    assert "gripper width while waiting" in str(rig.run(SIDEWAYS).refusal) and rig.goal is None
    rig.controller.state(rig.read())
    assert rig.run(SIDEWAYS).refusal is None
