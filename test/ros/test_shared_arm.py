"""We never start a motion on an arm that is moving without us. The driver's own record is the judge."""

import contextlib

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from arm_harness.errors import ArmFault, Fault
from ros.virtual import Rig

SIDEWAYS = np.array([0.0, 0.08, 0.0])
LISTED_S = 0.03
"""A goal's news needs this long to reach us, and ours to reach the driver."""
MEASURED_S = 0.2
"""Motion that is no goal must first show in the joints, which lag."""


class SharedArm(RuleBasedStateMachine):
    @initialize(lag_s=st.sampled_from([0, 0.1]), delay_s=st.sampled_from([0, 0.01]))
    def start(self, lag_s, delay_s):
        self.rig = Rig(lag_s=lag_s, delay_s=delay_s, noise_rad=1e-4)
        self.unseen_s, self.owed_latch_s, self.direction = LISTED_S, None, 1

    def in_episode(self):
        return self.rig.supervisor.held is None

    def moved_by_others(self):
        driver = self.rig.driver
        since_s = driver.foreign_s
        return (
            since_s and driver.now_s - since_s > self.unseen_s and driver.goal_ns < driver.trajectory.end_ns
        )

    @precondition(in_episode)
    @rule(brake=st.booleans())
    def move(self, brake):
        self.direction *= -1
        with contextlib.suppress(Fault):
            self.rig.run(self.direction * SIDEWAYS, 5)
            if brake:
                self.rig.brake()
        if self.rig.record.takeovers:
            assert self.rig.record.takeovers.pop() <= self.unseen_s
            if self.unseen_s == MEASURED_S:
                self.owed_latch_s = None

    @precondition(lambda self: not self.rig.driver.foreign_s or not self.rig.driver.command[1].any())
    @rule(
        listed=st.booleans(), span_s=st.sampled_from([0.6, 3.0]), then_s=st.sampled_from([0.01, 0.04, 0.25])
    )
    def another_moves_it(self, listed, span_s, then_s):
        self.direction *= -1
        self.rig.send_foreign_goal(self.direction * 0.25 * span_s**2, span_s, listed)
        self.unseen_s = LISTED_S if listed else MEASURED_S
        if self.in_episode() and not self.owed_latch_s:
            self.owed_latch_s = self.rig.steady_s() + 0.5
        self.rig.pause(then_s)

    @rule(span_s=st.sampled_from([0.02, 0.3, 1.0]))
    def wait(self, span_s):
        undisturbed = not (self.rig.supervisor.latch or self.rig.supervisor.stopping or self.owed_latch_s)
        self.rig.pause(span_s)
        assert not (undisturbed and self.rig.supervisor.latch)

    @rule(by_stop=st.booleans(), obeyed=st.booleans())
    def end(self, by_stop, obeyed):
        self.rig.knobs.refuses_cancel, self.owed_latch_s = not obeyed, None
        self.rig.stop() if by_stop else self.rig.supervisor.release()
        with contextlib.suppress(ArmFault):
            self.rig.supervisor.await_rest()
        self.rig.knobs.refuses_cancel = False

    @precondition(lambda self: self.rig.supervisor.latch)
    @rule()
    def resume(self):
        self.rig.pause(0.3)
        if not self.rig.supervisor.resume():
            assert not self.moved_by_others()

    @precondition(lambda self: self.rig.supervisor.held and not self.rig.supervisor.latch)
    @rule()
    def begin(self):
        try:
            self.rig.begin()
        except ArmFault:
            assert self.moved_by_others() or np.abs(self.rig.driver.speeds).max() > 0
            assert self.rig.supervisor.latch is None
        else:
            assert not self.moved_by_others()
            if self.rig.driver.foreign_s and self.rig.driver.command[1].any():
                self.owed_latch_s = self.rig.steady_s() + 0.5

    @invariant()
    def motion_that_is_not_ours_latches(self):
        if self.rig.supervisor.latch:
            self.owed_latch_s = None
        assert not self.owed_latch_s or self.rig.steady_s() < self.owed_latch_s


TestSharedArm = SharedArm.TestCase
TestSharedArm.settings = settings(max_examples=30, stateful_step_count=15, deadline=None, derandomize=True)


@pytest.mark.parametrize("braked", [True, False])
@pytest.mark.parametrize(("listed", "words"), [(True, "another client's goal"), (False, "has strayed")])
def test_motion_while_we_wait_for_the_teacher_latches_and_gets_no_goal_of_ours(braked, listed, words):
    rig = Rig(lag_s=0.05)
    rig.run(SIDEWAYS)
    rig.brake() if braked else rig.pause(1.0)
    rig.send_foreign_goal(listed=listed)
    rig.pause(1.0)
    with pytest.raises(ArmFault, match=words):
        rig.run(SIDEWAYS)
    assert len(rig.actuators.sent_s) == 1 and rig.supervisor.latch


def test_a_goal_that_crosses_ours_on_the_way_latches_although_ours_replaced_it():
    rig = Rig(delay_s=0.01)
    rig.after(0.005, rig.send_foreign_goal)
    with pytest.raises(ArmFault, match="another client's goal"):
        rig.run(SIDEWAYS)
    assert len(rig.record.takeovers) == 1


def test_resume_refuses_an_arm_that_did_not_stop_until_it_rests():
    rig = Rig()
    rig.send_foreign_goal(listed=False)
    rig.pause(1.0)
    rig.stop()
    with pytest.raises(ArmFault, match="DID NOT STOP"):
        rig.supervisor.await_rest()
    assert "shoulder_pan_joint is moving" in rig.supervisor.resume()
    rig.pause(4.0)
    assert rig.supervisor.resume() == ""


@pytest.mark.parametrize(("span_s", "waited_for"), [(1.0, True), (4.0, False)])
def test_between_episodes_another_client_finishes_its_motion(span_s, waited_for):
    rig = Rig()
    rig.supervisor.release()
    rig.supervisor.await_rest()
    home_rad = rig.driver.joints[0]
    rig.send_foreign_goal(0.3, span_s)
    rig.pause(0.02)
    if not waited_for:
        with pytest.raises(ArmFault, match="until the arm is at rest"):
            rig.begin()
        rig.supervisor.release()
        rig.pause(3.0)
    rig.begin()
    assert rig.setpoint.arm.joints_rad[0] == pytest.approx(home_rad + 0.3, abs=1e-3)
    assert rig.run(SIDEWAYS).steps == 10 and rig.is_smooth()
