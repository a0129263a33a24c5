"""The stop, arming and the gripper's watchdog, in virtual time."""

import numpy as np
import pytest

from arm_harness.errors import ArmFault, Stopped
from ros.campaign import KINDS, run_fault
from ros.virtual import Rig

SIDEWAYS, STILL, UP = np.array([0.0, 0.08, 0.0]), np.zeros(3), np.array([0.0, 0.0, 0.08])


def grasp(rig):
    return rig.drive.grippers[0].state(rig.drive.read().widths_m[0])


@pytest.mark.parametrize("name", KINDS)
def test_no_fault_breaks_a_rule_under_lag_noise_and_clock_offset(name):
    broken, _ = run_fault(name, seed=200 + list(KINDS).index(name))
    assert broken == []


def test_a_stop_between_episodes_halts_another_clients_goal():
    rig = Rig()
    rig.supervisor.hold()
    rig.supervisor.await_rest()
    rig.send_foreign_goal()
    rig.pause(2.0)
    stopped_s = rig.steady_s()
    rig.stop()
    rig.supervisor.await_rest()
    rig.pause(1.0)
    assert stopped_s - 0.01 < rig.record.moved_s < stopped_s + 0.01


def test_a_goal_that_another_client_sends_right_after_the_stop_is_cancelled_too():
    rig = Rig()
    rig.stop()
    rig.after(0.02, lambda: rig.send_foreign_goal(span_s=1.0))
    rig.supervisor.await_rest()
    assert rig.driver.goal is None


def test_a_latched_arm_is_left_to_other_clients():
    rig = Rig()
    rig.stop()
    rig.supervisor.await_rest()
    rig.send_foreign_goal(span_s=1.0)
    with pytest.raises(Stopped):
        rig.begin()
    rig.pause(1.2)
    assert rig.driver.joints[0] - rig.setpoint.arm.joints_rad[0] == pytest.approx(1.0)


@pytest.mark.parametrize(
    ("slider", "words"),
    [(1.0, "DID NOT STOP: shoulder_pan_joint still moves"), (0.0, "has not cancelled its goal")],
)
def test_a_refused_cancel_is_a_loud_fault_whether_the_arm_moves_or_has_only_paused(slider, words):
    rig = Rig(refuses_cancel=True)
    rig.send_foreign_goal() if slider else rig.run(SIDEWAYS)
    rig.knobs.slider = slider
    rig.stop()
    with pytest.raises(ArmFault, match=words):
        rig.supervisor.await_rest()
    assert words in str(rig.supervisor.latch)


def test_a_driver_that_goes_away_between_episodes_disarms_the_arm():
    rig = Rig()
    rig.supervisor.hold()
    rig.supervisor.await_rest()
    for down in (True, False):
        rig.knobs.down = down
        rig.pause(0.5)
    with pytest.raises(ArmFault, match="nothing serves"):
        rig.begin()


@pytest.mark.parametrize("gripper", ["stock", "franka", "never stalls"])
@pytest.mark.parametrize(("object_m", "state"), [(0.03, "holding"), (0.0, "empty")])
def test_a_grasp_is_judged_by_the_width_however_its_goal_ends(gripper, object_m, state):
    rig = Rig(gripper=gripper, object_m=object_m)
    rig.run(STILL, width_m=0.0)
    rig.brake()
    rig.pause(3.0)
    assert (grasp(rig), rig.supervisor.latch) == (state, None)
    rig.run(STILL, width_m=0.08)
    rig.brake()
    assert grasp(rig) == "open"


@pytest.mark.parametrize("gripper", ["stock", "franka"])
def test_an_episode_may_begin_with_something_in_the_hand(gripper):
    rig = Rig(gripper=gripper, object_m=0.03)
    rig.driver.width_m = 0.03
    rig.begin()
    rig.run(STILL, width_m=0.0)
    rig.brake()
    assert grasp(rig) == "holding"


def test_a_dead_gripper_is_a_fault_even_in_the_last_chunk():
    rig = Rig(gripper="dead")
    rig.run(STILL, 2, width_m=0.0)
    with pytest.raises(ArmFault, match="the gripper has not moved from 80 mm"):
        rig.brake()


def test_fingers_that_are_blocked_wide_open_hold_nothing():
    rig = Rig(object_m=0.08)
    rig.run(STILL, width_m=0.0)
    with pytest.raises(ArmFault, match="the gripper has not moved"):
        rig.brake()


@pytest.mark.parametrize(("late_s", "joins"), [(0.0, 1), (0.6, 0)])
def test_the_arm_lifts_only_once_late_fingers_have_closed(late_s, joins):
    rig = Rig(gripper_late_s=late_s, object_m=0.03)
    rig.run(STILL, width_m=0.0)
    rig.run(UP, 2, width_m=0.0)
    assert (rig.record.joins, rig.driver.width_m) == (joins, pytest.approx(0.03))


def test_another_clients_goal_just_before_a_join_is_noticed_and_not_replaced():
    rig = Rig()
    rig.run(SIDEWAYS)
    rig.pause(0.005)
    rig.send_foreign_goal()
    rig.pause(0.005)
    with pytest.raises(ArmFault, match="aborted the goal"):
        rig.run(SIDEWAYS)
    assert len(rig.actuators.sent_s) == 1
