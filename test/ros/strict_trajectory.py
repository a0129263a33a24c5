"""The strict driver's reading of a trajectory goal, from joint_trajectory_controller's documented rules."""

from bisect import bisect_right
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.polynomial import polynomial


def ns(stamp):
    return stamp.sec * 10**9 + stamp.nanosec


def why_rejected(message, joints, now_ns):
    points, times = message.points, [ns(point.time_from_start) for point in message.points]
    optional = (each for point in points for each in (point.velocities, point.accelerations))
    if not points:
        return "no points"
    if sorted(message.joint_names) != sorted(joints):
        return "unknown or missing joints"
    if any(len(p.positions) != len(joints) for p in points) or any(
        len(a) not in (0, len(joints)) for a in optional
    ):
        return "arrays of unequal length"
    if any(later <= earlier for earlier, later in pairwise(times)):
        return "times do not strictly increase"
    if ns(message.header.stamp) and ns(message.header.stamp) + times[-1] < now_ns:
        return "ends in the past"
    if any(abs(speed) > 1.2e-7 for speed in points[-1].velocities):
        return "last velocity is not zero"
    return ""


class Trajectory:
    """Each segment is the lowest polynomial that meets what is given at both of its ends."""

    def __init__(self, message, joints, now_ns, measured_rad, measured_rad_s):
        order = [message.joint_names.index(name) for name in joints]
        self.times = [(ns(message.header.stamp) or now_ns) + ns(p.time_from_start) for p in message.points]
        given = ([a for a in (p.positions, p.velocities, p.accelerations) if len(a)] for p in message.points)
        self.knots = [np.array(arrays)[:, order] for arrays in given]
        if self.times[0] > now_ns:
            self.times.insert(0, now_ns)
            self.knots.insert(
                0, np.array([measured_rad, measured_rad_s, 0 * measured_rad])[: len(self.knots[0])]
            )
        self.end_ns, self.segments = self.times[-1], {}

    def sample(self, time_ns):
        """Position, velocity and acceleration."""
        if time_ns >= self.end_ns:
            return np.array([self.knots[-1][0], *np.zeros((2, self.knots[-1].shape[1]))])
        i = bisect_right(self.times, time_ns) - 1
        if i not in self.segments:
            self.segments[i] = self.fit(i)
        coefficients = self.segments[i]
        return ((time_ns - self.times[i]) / 1e9) ** np.arange(coefficients.shape[1]) @ coefficients

    def fit(self, i):
        span_s, count = (self.times[i + 1] - self.times[i]) / 1e9, len(self.knots[i])
        return fitting(span_s, count) @ np.concatenate(self.knots[i : i + 2])


@lru_cache(maxsize=64)
def fitting(span_s, count):
    """From the `count` derivatives at each end to the coefficients of position, velocity and acceleration."""
    basis = np.eye(2 * count)
    rows = [polynomial.polyval(t, polynomial.polyder(basis, d)) for t in (0, span_s) for d in range(count)]
    solved = np.linalg.inv(rows)
    derivatives = [polynomial.polyder(solved, d) for d in range(3)]
    return np.array([np.pad(each, ((0, len(solved) - len(each)), (0, 0))) for each in derivatives])
