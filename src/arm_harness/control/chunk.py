"""The chunk, which is the only thing that any world executes, and what comes back from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from arm_harness.action_space import TICK_HZ, ActionSpace, driven_space
from arm_harness.errors import BadInput
from arm_harness.geometry import Floats, Pose
from arm_harness.observation import ArmState, only_arm

TICK_S = 1 / TICK_HZ
TICK_NS = 50_000_000
LEAD_TICKS = 2
"""The next observation is taken at least this many ticks before a chunk ends, so that chunks can join."""
MAX_CHUNK_STEPS = 400
"""A policy's 100 rows at 10 Hz are 200 steps, and mending may slow them down."""

Source: TypeAlias = Literal["student", "correction", "program", "graph", "hook"]
SOURCES: tuple[Source, ...] = ("student", "correction", "program", "graph", "hook")


@dataclass(frozen=True, eq=False)
class Setpoint:
    """The commanded end of the motion so far, from which the next chunk continues.

    A world that does not say where its tools are has no `arms`.
    """

    tick: int
    arms: tuple[ArmState, ...] = ()
    moving: bool = False

    @property
    def arm(self) -> ArmState:
        return only_arm(self.arms)


@dataclass(frozen=True, eq=False)
class ToolPath:
    """Where a chunk takes one arm, in the base frame: (N, 3) positions, (N, 4) quaternions, (N,) widths.

    If our controller is to follow joints, `joints_rad` has them, and the poses are their kinematics.
    """

    positions_m: Floats
    quats: Floats
    widths_m: Floats
    joints_rad: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    name: str = ""

    @property
    def end(self) -> Pose:
        return Pose(self.positions_m[-1], self.quats[-1])

    @property
    def tool_rows(self) -> Floats:
        return np.column_stack((self.positions_m, self.quats, self.widths_m))

    def __getitem__(self, steps: slice | NDArray[np.int64]) -> "ToolPath":
        joints_rad = self.joints_rad[steps] if self.joints_rad.size else self.joints_rad
        poses = self.positions_m[steps], self.quats[steps]
        return ToolPath(*poses, self.widths_m[steps], joints_rad, self.name)


NO_PATH = ToolPath(np.zeros((0, 3)), np.zeros((0, 4)), np.zeros(0))


@dataclass(frozen=True, eq=False)
class Chunk:
    """Rows of actions, one a step, in an action space.

    `paths` says where the rows take each arm. A chunk with none is opaque. `done` says that the source
    believes the task is complete. If the rows stop before a motion that was asked for, `unmade` says why.
    """

    rows: Floats
    space: ActionSpace = field(default_factory=ActionSpace)
    paths: tuple[ToolPath, ...] = ()
    id: int = 0
    source: Source = "student"
    observation_id: int = 0
    start_tick: int = 0
    done: bool = False
    unmade: str = ""

    @staticmethod
    def of_paths(paths: Sequence[ToolPath]) -> "Chunk":
        """For arms that our controller drives, whose rows are the paths' own numbers."""
        return Chunk(np.zeros((0, 0))).along(paths)

    def along(self, paths: Sequence[ToolPath]) -> "Chunk":
        """This chunk of our controller's, with other paths."""
        space = driven_space(tuple((path.name, path.joints_rad.shape[1]) for path in paths))
        rows = [
            np.column_stack((path.joints_rad, path.widths_m)) if path.joints_rad.size else path.tool_rows
            for path in paths
        ]
        return replace(self, rows=np.hstack(rows), space=space, paths=tuple(paths))

    @property
    def steps(self) -> int:
        return len(self.rows)

    @property
    def opaque(self) -> bool:
        return not self.paths

    @property
    def path(self) -> ToolPath:
        """For code that is written for one arm. It raises where there are several, and so overlooks none."""
        if len(self.paths) > 1:
            names = ", ".join(path.name for path in self.paths)
            raise BadInput(f"this chunk moves the arms {names}; read its `paths`")
        return self.paths[0] if self.paths else NO_PATH

    @property
    def positions_m(self) -> Floats:
        return self.path.positions_m

    @property
    def quats(self) -> Floats:
        return self.path.quats

    @property
    def widths_m(self) -> Floats:
        return self.path.widths_m

    def __getitem__(self, steps: slice) -> "Chunk":
        return replace(self, rows=self.rows[steps], paths=tuple(path[steps] for path in self.paths))

    def prefix(self, steps: int) -> "Chunk":
        return self if steps >= self.steps else replace(self[:steps], done=False)

    def issued(self, chunk_id: int, source: Source, observation_id: int, start_tick: int) -> "Chunk":
        """These rows, given their place in an episode."""
        return replace(self, id=chunk_id, source=source, observation_id=observation_id, start_tick=start_tick)


@dataclass(frozen=True, eq=False)
class Shaped:
    chunk: Chunk
    mended: bool


@dataclass(frozen=True)
class Refusal:
    """Why the limit gate refused a chunk. Waypoints count from 0; later ones are the braking tail."""

    waypoint: int
    quantity: str
    value: float
    bound: float

    def __str__(self) -> str:
        return f"waypoint {self.waypoint}: {self.quantity} is {self.value:.4g}, bound {self.bound:.4g}"


@dataclass(frozen=True, eq=False)
class Receipt:
    """What a chunk, or a brake, did. After a refusal nothing has moved and `steps` is 0.

    `commanded` is the chunk's end. `measured` is from when the receipt is written, which is LEAD_TICKS or
    more earlier unless the arms have braked. `tracking_error_m` is the farthest that a tool then is from its
    command. `joints_rad` holds the measured joints, or a foreign world's state, at each tick since the last
    receipt.
    """

    chunk_id: int
    steps: int
    commanded: Setpoint
    measured: tuple[ArmState, ...] = ()
    tracking_error_m: float = 0.0
    joints_rad: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    refusal: Refusal | None = None

    @property
    def arm(self) -> ArmState:
        """As measured."""
        return only_arm(self.measured)
