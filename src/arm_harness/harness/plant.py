"""The small protocols that the episode loop is written against. A transport plugs them in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from arm_harness.action_space import ActionSpace
from arm_harness.control.chunk import Chunk, Receipt, Setpoint, Shaped
from arm_harness.control.primitives import Motion
from arm_harness.geometry import Floats, Pose
from arm_harness.observation import ArmState, Observation
from arm_harness.student.contract import Action, Policy
from arm_harness.teacher.contract import Teacher


class Arm(Protocol):
    """The controller and the sensors. Any call may raise ArmFault or Stopped."""

    def begin(self) -> Setpoint:
        """Start an episode at tick 0, from the measured joints."""

    def observe(self) -> Observation:
        """The loop gives the observation its id."""

    def execute(self, chunk: Chunk) -> Receipt:
        """Gate and start the chunk, and return LEAD_TICKS or more before it ends, with the arm moving."""

    def brake(self) -> Receipt:
        """Let the last chunk and its braking tail run out. The receipt's setpoint is then at rest."""

    def stop(self) -> None:
        """Hold now. Never raises."""


class Generator(Protocol):
    """Turns commands into chunks of one world's action space. An `opaque` one makes no motions or paths."""

    opaque: bool
    action_space: ActionSpace

    def from_action(self, action: Action, start: Setpoint) -> Chunk: ...

    def from_rows(self, rows: Floats, space: ActionSpace, start: Setpoint) -> Chunk:
        """`space` is that of a chunk that this generator made."""

    def from_motions(self, motions: Sequence[Motion], start: Setpoint, measured: Sequence[ArmState]) -> Chunk:
        """Offsets count from where the tools are `measured` to be."""

    def to_poses(self, stops: Sequence[Sequence[Pose]], start: Setpoint) -> Chunk:
        """Straight lines through the stops, each of which has a pose for every arm."""


class ActionShaper(Protocol):
    """Fits a student's action to our own arm's timing and limits. A foreign world has none."""

    def begin(self) -> None: ...

    def shape(self, action: Action, start: Setpoint, observation: Observation, chunk_id: int) -> Shaped: ...

    def ran(self, chunk: Chunk) -> None:
        """Called for each chunk that the arm accepts, whatever its source."""


@dataclass(frozen=True)
class Outcome:
    """`success` is None when nobody scored the episode. `irreversible` names what could not be undone."""

    success: bool | None
    irreversible: tuple[str, ...] = ()
    disturbance: str = ""
    detail: str = ""
    episode_id: str = ""
    """A served client's own name for the episode."""


class World(Protocol):
    """The simulator or, on hardware, the operator. Nothing from it reaches a decision."""

    def reset(self, seed: int) -> None: ...

    def outcome(self) -> Outcome: ...


Loaded: TypeAlias = Mapping[str, str]
"""What tells a student and a teacher from others of the same name, such as the digests of their files."""


@dataclass(frozen=True)
class Parts:
    """Without `loaded`, the files that the settings name are read when the run starts."""

    arm: Arm
    student: Policy
    teacher: Teacher
    world: World
    loaded: Callable[[], Loaded] | None = None
