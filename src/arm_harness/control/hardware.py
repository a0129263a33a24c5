"""What the controller needs on the wall clock. ros/ provides it over DDS, and the tests in virtual time."""

from collections.abc import Callable
from typing import Protocol

from arm_harness.control.driver import JointTrajectory
from arm_harness.control.driver_clock import DriverClock
from arm_harness.geometry import Floats
from arm_harness.observation import JointReading


class Actuators(Protocol):
    """The trajectory and gripper actions of a ros2_control rig. What is said of one goal holds for all."""

    def missing(self) -> str:
        """Which server is absent or inactive, or an empty string."""

    def follow(self, trajectory: JointTrajectory, desired: Callable[[int, Floats], None]) -> None:
        """Returns once the goal is accepted. `desired` hears the stamp and desired joints of its feedback.

        The joints that another controller moves are NaN there.
        """

    def arrived(self) -> bool:
        """Whether the last trajectory has succeeded."""

    def grip(self, arm: int, width_m: float) -> None:
        """Does not wait."""

    def grip_gave_up(self, arm: int) -> bool:
        """Whether the last gripper goal has ended short of its target."""

    def halt(self) -> None:
        """Asks the driver to cancel every client's trajectory, and does not wait."""

    def halted(self) -> bool:
        """Whether the driver has answered that, and runs no goal."""

    def has_other_goal(self) -> bool:
        """Whether a goal is running, or has come since ours began, that we did not send since the last halt.

        One that crossed a goal of ours on the way was replaced by it at once, and still counts.
        """

    def forget(self) -> None:
        """Give up on goals and requests that a driver has left unanswered. It may have restarted."""

    def watch(self) -> None:
        """Raises ArmFault if a goal has failed, or a server has gone."""


class Joints(Protocol):
    clock: DriverClock

    def problem(self) -> str:
        """Why there is no reading, or an empty string."""

    def skew(self) -> str:
        """How the clocks of the arms' drivers disagree, or an empty string."""

    def read(self) -> JointReading: ...


class Time(Protocol):
    def steady_s(self) -> float: ...

    def pause(self, span_s: float) -> None:
        """Let messages and watchdogs run. A fault or a stop raises."""
