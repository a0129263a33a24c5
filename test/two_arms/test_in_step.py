"""Arms with a controller each must stay at one tick of their goal, or the limit gate's check is void."""

from types import SimpleNamespace

import numpy as np
import pytest

from arm_harness.control.progress import SharedProgress
from arm_harness.control.trajectory import spline_goal
from arm_harness.errors import ArmFault
from arm_harness.robot.profile import load_robot
from arm_harness.ros.driver.joint_states import JointTable
from ros.virtual_driver import stamp


def follow(rates, speeds_rad_s=(0.5, 0.5)):
    """Two controllers of one joint each report in turn, for a second."""
    goal = spline_goal(0, np.outer(np.maximum(np.arange(-2, 40), 0) * 0.05, speeds_rad_s))
    progress = SharedProgress(goal, [[0], [1]], at_s=0.0, stamp_ns=0, rate=1.0)
    for turn in range(1, 41):
        time_s, own = turn * 0.025, turn % 2
        desired = np.full(2, np.nan)
        desired[own] = progress.spline.at(time_s * rates[own])[own]
        progress.hear(round(time_s * 1e9), desired)
        progress.check_in_step()
    return progress.hindmost(10**9).at_s(10**9)


def test_arms_at_one_speed_are_in_step_and_a_slowed_one_is_a_fault():
    assert follow([1.0, 1.0]) == pytest.approx(1.0, abs=0.005)
    assert follow([0.5, 0.5]) == pytest.approx(0.5, abs=0.005)
    with pytest.raises(ArmFault, match="out of step"):
        follow([1.0, 0.8])


def test_an_arm_that_stands_still_does_not_set_the_pace():
    assert follow([1.0, 0.5], speeds_rad_s=(0.0, 0.5)) == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize("ahead_s", [0.01, 0.2])
def test_drivers_whose_clocks_differ_are_named(ahead_s):
    rig = load_robot("two_pandas")
    table = JointTable(rig, 1.0, host_ns=lambda: 10**9)
    for arm, stamp_ns in zip(rig.by_arm.values(), (10**9, round((1 + ahead_s) * 1e9)), strict=True):
        header = SimpleNamespace(stamp=stamp(stamp_ns))
        table.hear(SimpleNamespace(header=header, name=arm.joints, position=arm.home_rad, velocity=[]))
    assert ("right_panda_joint1 is stamped 0.2 s apart" in table.skew()) == (ahead_s == 0.2)
