"""From joint waypoints to a smooth goal: seams, the braking tail and the spline.

Waypoints are the control points of a uniform cubic B-spline. Its velocity and acceleration are continuous
and never exceed the waypoints' first and second differences, which the limit gate checks. It runs one tick
behind them, so that appending waypoints never changes the part that the arm is already following.
"""

import math

import numpy as np

from arm_harness.control.chunk import TICK_NS, TICK_S
from arm_harness.control.driver import JointTrajectory
from arm_harness.geometry import Floats

HEADROOM = 0.9
"""The share of the acceleration limit that seams and tails use."""


def ease(before_rad: Floats, wanted_rad: Floats, acceleration_rad_s2: float, catch_up: float) -> Floats:
    """`wanted_rad`, eased where following the two rows of `before_rad` would take too much acceleration.

    `catch_up` is the share of the distance so lost that is won back each tick.
    """
    most = HEADROOM * acceleration_rad_s2 * TICK_S**2
    here, step = before_rad[1], before_rad[1] - before_rad[0]
    eased = np.empty_like(wanted_rad)
    behind = np.zeros_like(here)
    for i, wanted in enumerate(wanted_rad):
        change = wanted - here - (1 - catch_up) * behind - step
        step = step + change * min(1.0, most / max(np.abs(change).max(), 1e-12))
        here = here + step
        eased[i] = here
        behind = wanted - here
    return eased


def braking_tail(last_two_rad: Floats, acceleration_rad_s2: float) -> Floats:
    """The waypoints, possibly none, after which the arm can stand still."""
    step = last_two_rad[1] - last_two_rad[0]
    ticks = max(1, math.ceil(np.abs(step).max() / (HEADROOM * acceleration_rad_s2 * TICK_S**2)))
    shares = np.cumsum(1 - np.arange(1, ticks) / ticks)
    tail: Floats = last_two_rad[1] + shares[:, None] * step
    return tail


def spline_point(three_rad: Floats) -> Floats:
    """Where the spline is at the tick of the last of three waypoints."""
    point: Floats = np.array([1, 4, 1]) @ three_rad / 6
    return point


def spline_goal(start_ns: int, waypoints_rad: Floats) -> JointTrajectory:
    """The goal whose first point is at the third waypoint's tick. It ends at exactly zero velocity."""
    points = np.concatenate((waypoints_rad, waypoints_rad[-1:], waypoints_rad[-1:]))
    steps = points[1:] - points[:-1]
    bends = steps[1:] - steps[:-1]
    return JointTrajectory(
        start_ns=start_ns,
        times_ns=np.arange(len(bends), dtype=np.int64) * TICK_NS,
        positions_rad=points[1:-1] + bends / 6,
        velocities_rad_s=(steps[1:] + steps[:-1]) / (2 * TICK_S),
        accelerations_rad_s2=bends / TICK_S**2,
    )
