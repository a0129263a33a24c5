"""The controller on the wall clock, in virtual time, so that every seam can be judged exactly."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arm_harness.control.chunk import TICK_S
from arm_harness.errors import ArmFault, Stopped
from arm_harness.robot.kinematics import Kinematics
from ros.doubles import line
from ros.virtual import ROBOT, Rig
from ros.virtual_driver import CYCLE_NS

SIDEWAYS = np.array([0.0, 0.08, 0.0])


def assert_smooth(rig):
    assert rig.is_smooth(), np.max(rig.record.jumps, axis=0)
    assert (
        rig.hardest_acceleration() <= ROBOT.limits.joint_acceleration_rad_s2 * rig.drive.speed**2 * 1.000001
    )


@pytest.mark.parametrize("feedback", [True, False])
@pytest.mark.parametrize("speed", [1.0, 0.25])
def test_chunks_join_without_stopping_or_stepping_back_while_the_arm_lags(speed, feedback):
    rig = Rig(speed, lag_s=0.1, feedback=feedback)
    rig.record.commands.clear()
    for _ in range(4):
        rig.run(SIDEWAYS)
        rig.pause(0.03)
    pan, pan_speed = np.array(rig.record.commands)[:, :2, 0].T
    assert rig.record.joins == 3 and np.diff(pan).min() >= 0
    assert pan_speed[len(pan) // 8 :].min() > 0.12 * speed
    assert len(pan) * CYCLE_NS / 1e9 == pytest.approx(1.9 / speed, abs=0.1)
    assert_smooth(rig)


@pytest.mark.parametrize("offset_s", [-0.14, -0.1, -0.04, -0.015, 0.015, 0.1])
def test_chunks_join_without_a_step_whatever_the_drivers_clock_reads(offset_s):
    rig = Rig(offset_s=offset_s, lag_s=0.03, delay_s=0.005)
    for late_s in (0.0, 0.01, 0.02, 0.03, 0.04):
        rig.run(SIDEWAYS)
        rig.pause(late_s)
    assert rig.record.joins == 4
    assert_smooth(rig)


@pytest.mark.parametrize("jump_s", [-0.1, -0.02, 0.02, 0.1])
@pytest.mark.parametrize("before_join_s", [0.01, 0.3])
def test_a_clock_that_is_set_during_a_chunk_makes_no_step(jump_s, before_join_s):
    rig = Rig(lag_s=0.03)
    rig.run(SIDEWAYS)
    rig.after(0.5 - before_join_s, lambda: setattr(rig.knobs, "offset_s", jump_s))
    for _ in range(4):
        rig.run(SIDEWAYS)
    assert rig.record.joins >= 2
    assert_smooth(rig)


@pytest.mark.parametrize(
    ("offset_s", "words"), [(-0.3, "behind this host"), (0.3, "ahead of this host"), (2e9, "use_sim_time")]
)
def test_an_offset_that_would_mismatch_images_and_joints_is_named_before_arming(offset_s, words):
    assert words in Rig(offset_s=offset_s).refusal


@pytest.mark.parametrize("speed", [1.0, 0.25])
def test_a_pause_just_before_a_join_steps_by_no_more_than_one_round_trip_of_motion(speed):
    for before_s in np.arange(0, 0.06, 0.01):
        rig = Rig(speed)
        rig.run(SIDEWAYS, 4)
        rig.knobs.slider, fastest_rad_s = 0.0, np.abs(rig.driver.command[1]).max()
        rig.pause(before_s)
        rig.after(0.2, rig.stop)
        with contextlib.suppress(Stopped):
            rig.run(SIDEWAYS)
        assert np.max(rig.record.jumps, axis=0)[0] <= 1.1 * fastest_rad_s * CYCLE_NS / 1e9


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    velocity_m_s=st.tuples(*[st.floats(-0.14, 0.14)] * 3).map(np.array),
    widths_m=st.lists(st.sampled_from([0.02, 0.05, 0.08]), min_size=1, max_size=8),
)
def test_a_chunk_from_rest_runs_as_it_was_reviewed_and_the_receipt_says_where_it_ended(
    velocity_m_s, widths_m
):
    rig, sent_m = Rig(), []
    grip = rig.actuators.grip
    rig.actuators.grip = lambda arm, width_m: (sent_m.append(width_m), grip(arm, width_m))
    start_m, chunk = rig.setpoint.arm.tool.position_m, line(rig.setpoint, velocity_m_s, len(widths_m))
    chunk.widths_m[:] = widths_m
    assert rig.controller.execute(chunk).steps == len(widths_m)
    rest_m = rig.brake().commanded.arm.tool.position_m
    ran_m = Kinematics(ROBOT).tool_positions(np.array(rig.record.commands)[::5, 0])
    assert sent_m == [new for old, new in zip([0.08, *widths_m], widths_m, strict=False) if new != old]
    assert ran_m[-1] == pytest.approx(rest_m, abs=2e-4)
    speed_m_s = np.linalg.norm(velocity_m_s)
    ahead = velocity_m_s / max(speed_m_s, 1e-9)
    along_m = (ran_m - start_m) @ ahead
    assert np.abs(ran_m - start_m - np.outer(along_m, ahead)).max() < 5e-4 and np.diff(along_m).min() > -1e-4
    assert np.linalg.norm(rest_m - chunk.path.end.position_m) <= 0.6 * speed_m_s * TICK_S + 2e-4


def test_a_slow_network_makes_chunks_start_from_rest_rather_than_join_late():
    rig = Rig()
    rig.knobs.delay_s = 0.1
    for _ in range(4):
        rig.run(SIDEWAYS)
        rig.pause(0.05)
    assert_smooth(rig)


def test_a_reversal_at_full_speed_keeps_the_acceleration_limit_across_the_seam():
    rig = Rig()
    rig.run(3 * SIDEWAYS)
    assert rig.run(-3 * SIDEWAYS).refusal is None and rig.record.joins == 1
    rig.brake()
    assert_smooth(rig)


def test_the_tail_stops_the_arm_by_itself_and_a_late_chunk_starts_from_rest():
    rig = Rig()
    rig.run(3 * SIDEWAYS)
    rig.pause(1.0)
    assert not rig.driver.command[1].any() and rig.driver.goal is None
    assert rig.run(3 * SIDEWAYS).steps == 10 and rig.record.joins == 0
    assert_smooth(rig)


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
        assert rig.run([speed_m_s / 2, speed_m_s, 0.0], steps).steps >= steps
    receipt = rig.brake()
    assert receipt.arm.tool.position_m == pytest.approx(receipt.commanded.arm.tool.position_m, abs=2e-4)
    assert_smooth(rig)


@pytest.mark.parametrize("velocity_m_s", [SIDEWAYS, 0 * SIDEWAYS])
def test_a_slider_at_a_quarter_is_no_stall_even_where_the_goal_stands_still(velocity_m_s):
    rig = Rig(slider=0.25)
    since_s = rig.steady_s()
    rig.run(velocity_m_s, 20)
    rig.brake()
    assert rig.steady_s() - since_s > 4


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
    setattr(rig.knobs, knob, value)
    since_s = rig.steady_s()
    with pytest.raises(ArmFault, match=words):
        for _ in range(4):
            rig.run(SIDEWAYS)
    assert rig.steady_s() - since_s < 2


def test_a_goal_that_never_ends_on_a_steady_error_points_at_the_goal_tolerance():
    rig = Rig(steady_error_rad=0.008)
    rig.run(SIDEWAYS)
    with pytest.raises(ArmFault, match=r"shoulder_pan_joint stands 0\.008 rad .* goal tolerance"):
        rig.brake()


def test_a_stuck_arm_is_noticed_across_short_goals_with_rests_between():
    rig = Rig(frozen=True)
    with pytest.raises(ArmFault, match="the arm has not moved"):
        for _ in range(4):
            rig.run(SIDEWAYS / 4)
            rig.brake()


def test_an_arm_that_lags_when_it_sets_off_after_a_long_hold_is_not_stuck():
    rig = Rig(lag_s=0.3)
    rig.run(0 * SIDEWAYS, 40)
    assert rig.run(SIDEWAYS, 20).steps == 20


def test_a_grip_that_changed_since_the_observation_voids_the_approval():
    rig = Rig()
    rig.controller.state(rig.drive.read())
    rig.driver.width_m = 0.03
    rig.pause(0.01)
    assert "gripper width while waiting" in str(rig.run(SIDEWAYS).refusal) and rig.driver.goal is None
    rig.controller.state(rig.drive.read())
    assert rig.run(SIDEWAYS).refusal is None
