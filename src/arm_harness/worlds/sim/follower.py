"""Accepts, refuses and interpolates trajectory goals as ros2_control's joint_trajectory_controller does."""

import numpy as np
from numpy.typing import NDArray

from arm_harness.control.driver import JointTrajectory
from arm_harness.geometry import Floats
from arm_harness.observation import JointReading

LAST_VELOCITY_RAD_S = 1.2e-7


def rejection(goal: JointTrajectory, joints: int, now_ns: int) -> str:
    """Why the goal is rejected, or an empty string. Like the original, this checks no limit and no NaN."""
    shape = (len(goal.times_ns), joints)
    derivatives = (goal.velocities_rad_s, goal.accelerations_rad_s2)
    if not shape[0]:
        return "the trajectory has no points"
    if goal.positions_rad.shape != shape or any(each.size and each.shape != shape for each in derivatives):
        return "the points' arrays do not match the joints"
    if (np.diff(goal.times_ns) <= 0).any():
        return "times do not strictly increase"
    if goal.start_ns and goal.start_ns + goal.times_ns[-1] < now_ns:
        return "the trajectory ends in the past"
    if goal.velocities_rad_s.size and np.abs(goal.velocities_rad_s[-1]).max() > LAST_VELOCITY_RAD_S:
        return "the last point's velocity is not zero"
    return ""


class Follower:
    """One accepted goal. Before its first point it leads on from the measured state."""

    def __init__(self, goal: JointTrajectory, measured: JointReading) -> None:
        self._order = 0 if not goal.velocities_rad_s.size else 2 if goal.accelerations_rad_s2.size else 1
        times_ns = (goal.start_ns or measured.stamp_ns) + goal.times_ns
        states = np.zeros((len(times_ns), 3, len(measured.joints_rad)))
        given = (goal.positions_rad, goal.velocities_rad_s, goal.accelerations_rad_s2)
        for derivative in range(self._order + 1):
            states[:, derivative] = given[derivative]
        if times_ns[0] > measured.stamp_ns:
            start = np.array([measured.joints_rad, measured.speeds_rad_s, np.zeros_like(measured.joints_rad)])
            times_ns, states = np.append(measured.stamp_ns, times_ns), np.concatenate((start[None], states))
        self.end_ns = int(times_ns[-1])
        # One more point at rest, so that every time falls in some segment.
        if self._order == 0:
            states[-1, 1:] = 0.0
        self._times_ns = np.append(times_ns, self.end_ns + 1)
        self._states = np.concatenate((states, states[-1:]))

    def sample(self, times_ns: NDArray[np.int64]) -> tuple[Floats, Floats]:
        """Positions and velocities, each (times, joints)."""
        running = times_ns < self.end_ns
        times_ns = np.minimum(times_ns, self.end_ns)
        segment = np.searchsorted(self._times_ns, times_ns, side="right") - 1
        span_s = (self._times_ns[segment + 1] - self._times_ns[segment])[:, None] / 1e9
        share = (times_ns - self._times_ns[segment])[:, None] / 1e9 / span_s
        (p0, v0, a0), (p1, v1, a1) = (self._states[segment + k].transpose(1, 0, 2) for k in (0, 1))
        rise, v0, v1, a0, a1 = p1 - p0, v0 * span_s, v1 * span_s, a0 * span_s**2, a1 * span_s**2
        if self._order == 0:
            terms = [rise]
        elif self._order == 1:
            terms = [v0, 3 * rise - 2 * v0 - v1, v0 + v1 - 2 * rise]
        else:
            terms = [
                v0,
                a0 / 2,
                10 * rise - 6 * v0 - 4 * v1 - 1.5 * a0 + 0.5 * a1,
                -15 * rise + 8 * v0 + 7 * v1 + 1.5 * a0 - a1,
                6 * rise - 3 * v0 - 3 * v1 - 0.5 * a0 + 0.5 * a1,
            ]
        position, slope = terms[-1], np.zeros_like(p0)
        for term in (*terms[-2::-1], p0):
            position, slope = position * share + term, slope * share + position
        return position, np.where(running[:, None], slope / span_s, 0.0)
