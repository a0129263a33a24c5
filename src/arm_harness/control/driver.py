"""What the controller needs from a ros2_control arm or from the MuJoCo bridge, and from a clock."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from arm_harness.geometry import Floats
from arm_harness.observation import JointReading


@dataclass(frozen=True, eq=False)
class JointTrajectory:
    """A FollowJointTrajectory goal: (N,) times after `start_ns`, and (N, joints) arrays.

    Velocities and accelerations may be empty. A `start_ns` of zero means now.
    """

    start_ns: int
    times_ns: NDArray[np.int64]
    positions_rad: Floats
    velocities_rad_s: Floats
    accelerations_rad_s2: Floats

    def of_joints(self, columns: slice | list[int]) -> "JointTrajectory":
        arrays = self.positions_rad, self.velocities_rad_s, self.accelerations_rad_s2
        return JointTrajectory(
            self.start_ns, self.times_ns, *(a[:, columns] if a.size else a for a in arrays)
        )


class TooLate(Exception):
    """The goal was not sent, because it can no longer join the running one smoothly."""


class Driver(Protocol):
    """Each call returns once its goal is accepted, and raises ArmFault otherwise."""

    def read(self) -> JointReading: ...

    def follow(self, trajectory: JointTrajectory) -> None:
        """Replace the running goal of every arm. On the wall clock this may raise TooLate."""

    def grip(self, arm: int, width_m: float) -> None: ...

    def halt(self) -> None:
        """Cancel the running goals, which makes every arm hold its position."""


class TickClock(Protocol):
    """20 Hz time. In lockstep, waiting is what advances the physics."""

    def now(self) -> int: ...

    def stamp_ns(self, tick: int) -> int:
        """The driver's time at `tick`."""

    def run_until(self, tick: int) -> list[JointReading]:
        """Wait for `tick`, and return one reading for each tick that passed."""
