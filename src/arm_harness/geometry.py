"""Poses. Lengths are metres, angles radians, quaternions x, y, z, w as in ROS."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Pose:
    """A rigid transform. The quaternion is the stored form, so a pose crosses ROS bit for bit."""

    position_m: Floats
    quat: Floats

    @staticmethod
    def from_matrix(position_m: ArrayLike, rotation: Floats) -> Pose:
        return Pose(np.array(position_m, dtype=float), matrix_quat(rotation))

    @staticmethod
    def down(position_m: ArrayLike, yaw_rad: float = 0.0) -> Pose:
        """A tool pose whose z axis points at the table and whose x axis has the heading `yaw_rad`."""
        quat = np.array([math.cos(yaw_rad / 2), math.sin(yaw_rad / 2), 0.0, 0.0])
        return Pose(np.array(position_m, dtype=float), quat)

    @staticmethod
    def unknown() -> Pose:
        """Its position is NaN, so that nothing computed from it can pass for a measurement."""
        return Pose(np.full(3, np.nan), np.array([0.0, 0.0, 0.0, 1.0]))

    @property
    def known(self) -> bool:
        return not math.isnan(self.position_m[0])

    @cached_property
    def rotation(self) -> Floats:
        return quat_matrix(self.quat)

    @property
    def yaw_rad(self) -> float:
        """The heading of the x axis about the base's z axis."""
        return math.atan2(self.rotation[1, 0], self.rotation[0, 0])

    def __matmul__(self, other: Pose) -> Pose:
        return Pose(self.position_m + self.rotation @ other.position_m, quat_product(self.quat, other.quat))

    def inverse(self) -> Pose:
        return Pose(-self.rotation.T @ self.position_m, self.quat * (-1.0, -1.0, -1.0, 1.0))

    def turned(self, rotation_vectors: Floats) -> Floats:
        """The quaternions (N, 4) of this pose after each of (N, 3) turns about the base's axes."""
        angles = np.sqrt((rotation_vectors**2).sum(axis=1, keepdims=True))
        turns = np.hstack([rotation_vectors * np.sinc(angles / math.tau) / 2, np.cos(angles / 2)])
        return quat_product(turns, self.quat)


# These run many times a tick, where scipy's Rotation costs ten times as much. A test compares them.
def quat_matrix(quat: Floats) -> Floats:
    x, y, z, w = quat.tolist()
    s = 2.0 / (x * x + y * y + z * z + w * w)
    return np.array([
        [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)],
        [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)],
        [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)],
    ])  # fmt: skip


def matrix_quat(rotation: Floats) -> Floats:
    (a, b, c), (d, e, f), (g, h, i) = rotation.tolist()
    rows = (
        (1 + a - e - i, b + d, c + g, h - f),
        (b + d, 1 - a + e - i, f + h, c - g),
        (c + g, f + h, 1 - a - e + i, d - b),
        (h - f, c - g, d - b, 1 + a + e + i),
    )
    # Each row is the quaternion times one of its own components; the largest is the best conditioned.
    row = rows[max(range(4), key=lambda k: rows[k][k])]
    length = math.hypot(*row)
    return np.array([part / length for part in row])


def quat_product(left: Floats, right: Floats) -> Floats:
    """`left` may be one quaternion or (N, 4) of them."""
    x, y, z, w = right.tolist()
    product: Floats = left @ np.array([[w, -z, y, -x], [z, w, -x, -y], [-y, x, w, -z], [x, y, z, w]])
    return product


def quat_yaws(quats: Floats) -> Floats:
    """The heading of the x axis for each of (N, 4) unit quaternions."""
    x, y, z, w = quats.T
    yaws_rad: Floats = np.arctan2(2 * (x * y + z * w), 1 - 2 * (y * y + z * z))
    return yaws_rad


def wrap(angle_rad: float, period_rad: float = 2 * math.pi) -> float:
    """The equivalent angle nearest zero, for a shape that repeats every `period_rad`."""
    return (angle_rad + period_rad / 2) % period_rad - period_rad / 2
