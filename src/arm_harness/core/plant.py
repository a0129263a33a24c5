"""The small protocols that the episode loop is written against. A transport plugs them in."""

from dataclasses import dataclass
from typing import Protocol

from arm_harness.core.chunk import Chunk, Receipt, Setpoint
from arm_harness.core.observation import Observation
from arm_harness.core.policy import Policy
from arm_harness.core.review import Teacher


class Arm(Protocol):
    """The controller and the sensors. Any call may raise ArmFault or Stopped."""

    def begin(self) -> Setpoint:
        """Start an episode at tick 0, from the measured joints."""

    def observe(self) -> Observation:
        """The loop gives the observation its id."""

    def execute(self, chunk: Chunk) -> Receipt:
        """Gate and start the chunk, and return LEAD_TICKS before it ends, with the arm still moving."""

    def brake(self) -> Receipt:
        """Let the last chunk and its braking tail run out. The receipt's setpoint is then at rest."""

    def stop(self) -> None:
        """Hold now. Never raises."""


@dataclass(frozen=True)
class Outcome:
    """The simulator's verdict or the operator's. `irreversible` names what could not be undone."""

    success: bool
    irreversible: tuple[str, ...] = ()
    disturbance: str = ""
    detail: str = ""


class World(Protocol):
    """The simulator or, on hardware, the operator. Nothing from it reaches a decision."""

    def reset(self, seed: int) -> None: ...

    def outcome(self) -> Outcome: ...


@dataclass(frozen=True)
class Parts:
    arm: Arm
    student: Policy
    teacher: Teacher
    world: World
