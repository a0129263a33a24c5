"""A join steps by the arm's speed times the error in the driver's progress, so that must be exact."""

import numpy as np
import pytest

from arm_harness.control.progress import Progress, Spline
from arm_harness.control.trajectory import spline_goal

SPLINE = Spline(spline_goal(0, np.outer(np.maximum(np.arange(-2, 40), 0) * 0.05, [1.0, -0.4])))
SECOND_NS = 10**9


def after_feedback(ahead_s):
    """Every 50 ms the driver reports joints that are this far ahead of its stamp."""
    progress = Progress(SPLINE, at_s=0.0, stamp_ns=0, rate=1.0)
    for turn, by_s in enumerate(ahead_s, start=1):
        progress.hear(turn * SECOND_NS // 20, SPLINE.at(turn / 20 + by_s))
    return progress


@pytest.mark.parametrize("late_s", [0.00037, 0.0013, 0.0041, 0.0087])
def test_a_goal_that_started_late_is_placed_to_a_tenth_of_a_microsecond(late_s):
    assert after_feedback([-late_s] * 3).at_s(SECOND_NS // 5) == pytest.approx(0.2 - late_s, abs=1e-7)


@pytest.mark.parametrize("cycle_s", [0.001, 0.004, 0.01])
@pytest.mark.parametrize("later", [0, 1])
def test_feedback_with_the_next_cycles_joints_changes_neither_progress_nor_rate(cycle_s, later):
    progress = after_feedback([0, 0, 0, cycle_s] + [0] * later)
    assert progress.at_s(SECOND_NS * 3 // 10) == pytest.approx(0.3, abs=1e-7)
    assert progress.keeps_time(SECOND_NS * 3 // 10)


def test_a_driver_that_is_ahead_twice_is_believed():
    assert after_feedback([0, 0, 0.004, 0.004]).at_s(SECOND_NS // 4) == pytest.approx(0.254, abs=1e-7)
