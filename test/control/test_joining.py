"""Slow students and late chunks, on the wall clock's driver in virtual time."""

from types import SimpleNamespace

import numpy as np
import pytest

from arm_harness.control.chunk import LEAD_TICKS, TICK_S
from arm_harness.control.shaper import Shaper
from arm_harness.robot.kinematics import Kinematics
from arm_harness.settings.student import MendSettings
from arm_harness.student.contract import Action
from ros.doubles import line
from ros.test_paced_motion import SIDEWAYS, assert_smooth
from ros.virtual import ROBOT, Rig

KINEMATICS = Kinematics(ROBOT)


def sideways_m(rig):
    return KINEMATICS.tool_positions(np.array(rig.record.commands)[::5, 0])[:, 1]


def drive(rig, student, latencies_s):
    """Whether each chunk after the first joined the one before."""
    shaper, joined = Shaper(ROBOT, MendSettings()), []
    for latency_s in latencies_s:
        seen = SimpleNamespace(id=1, tick=rig.controller.tick, arm=rig.controller.state(rig.drive.read())[0])
        action = student(seen.arm)
        rig.pause(latency_s)
        chunk = shaper.shape(action, rig.setpoint, seen, chunk_id=1).chunk
        receipt = rig.controller.execute(chunk)
        assert receipt.refusal is None
        shaper.ran(chunk)
        joined.append(receipt.commanded.tick == rig.setpoint.tick + chunk.steps)
        rig.setpoint = receipt.commanded
    return joined[1:]


def steady(steps):
    offsets = np.outer(np.arange(1, steps + 1) * TICK_S, [0, 0.01, 0, 0, 0, 0])
    return lambda arm: Action(offsets, np.full(steps, 0.08))


@pytest.mark.parametrize(("latency_s", "steps"), [(0.12, 10), (0.3, 4), (0.3, 10), (0.5, 16)])
def test_once_the_latency_is_known_chunks_join_without_a_stop(latency_s, steps):
    rig = Rig()
    latencies_s = latency_s * np.random.default_rng(0).uniform(0.9, 1.1, 12)
    assert all(drive(rig, steady(steps), latencies_s)[4:])
    assert np.diff(sideways_m(rig)).min() > -1e-6
    assert_smooth(rig)


def test_a_slow_student_that_aims_at_a_joint_target_does_not_overshoot_it():
    target_rad = np.array(ROBOT.home_rad) + np.eye(6)[0] * 0.6

    def student(arm):
        gap_rad = target_rad - (arm.joints_rad + LEAD_TICKS * TICK_S * arm.joint_speeds_rad_s)
        reach_rad = 0.01 * np.arange(1, 21)[:, None]
        return Action(np.clip(gap_rad, -reach_rad, reach_rad), np.full(20, 0.08), space="joint")

    rig = Rig()
    drive(rig, student, [0.3] * 8)
    pan_rad = np.array(rig.record.commands)[:, 0, 0]
    # Added whole to the running chunk's end, the answer would overshoot by the 0.06 rad moved meanwhile.
    assert pan_rad.max() < target_rad[0] + 0.015
    assert pan_rad[-1] == pytest.approx(target_rad[0], abs=0.002)


def test_one_hiccup_does_not_make_a_fast_student_be_asked_early():
    rig = Rig()
    drive(rig, steady(10), [0.02] * 8 + [0.6, 0.02])
    assert rig.setpoint.tick - rig.controller.tick == LEAD_TICKS


@pytest.mark.parametrize("speed_m_s", [0.0, 0.005, 0.02, 0.1])
def test_a_late_chunk_goes_on_from_where_the_arm_rests(speed_m_s):
    rig = Rig()
    rig.run(3 * SIDEWAYS)
    rig.pause(1.0)
    rested_m, judged_m = sideways_m(rig)[-1], rig.setpoint.arm.tool.position_m[1] + speed_m_s / 2
    assert rig.run([0, speed_m_s, 0]).steps == 10
    assert np.diff(sideways_m(rig)).min() > -1e-6
    assert rig.setpoint.arm.tool.position_m[1] == pytest.approx(max(rested_m, judged_m), abs=1e-4)


def closing_in_the_last_step(rig):
    chunk = line(rig.setpoint, SIDEWAYS)
    chunk.widths_m[-1] = 0.0
    rig.controller.execute(chunk)


def test_a_grip_in_the_last_steps_is_sent_at_its_tick_with_no_further_command():
    rig = Rig()
    closing_in_the_last_step(rig)
    rig.pause(TICK_S)
    assert rig.actuators.gripping is None
    rig.pause(2 * TICK_S)
    assert rig.actuators.gripping is not None


def test_a_stop_drops_the_grips_that_are_not_yet_due():
    rig = Rig()
    closing_in_the_last_step(rig)
    rig.controller.stop()
    rig.pause(0.5)
    assert rig.actuators.gripping is None
    assert rig.controller.brake().commanded.arm.width_m == pytest.approx(0.08)
