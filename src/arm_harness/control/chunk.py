"""The chunk, which is the only thing the controller executes, and what comes back from it."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np

from arm_harness.geometry import Floats, Pose

TICK_S = 0.05
TICK_NS = 50_000_000
LEAD_TICKS = 2
"""The next observation is taken at least this many ticks before a chunk ends, so that chunks can join."""
MAX_CHUNK_STEPS = 400
"""A policy's 100 rows at 10 Hz are 200 steps, and mending may slow them down."""

Source: TypeAlias = Literal["student", "correction", "program", "graph", "hook"]
SOURCES: tuple[Source, ...] = ("student", "correction", "program", "graph", "hook")


@dataclass(frozen=True, eq=False)
class Setpoint:
    """The commanded end of the motion so far, from which the next chunk continues."""

    tick: int
    tool: Pose
    width_m: float
    joints_rad: Floats
    moving: bool

    @staticmethod
    def unknown(tick: int) -> "Setpoint":
        """For a foreign world that does not say where its tool is. It stands still between chunks."""
        return Setpoint(tick, Pose.unknown(), math.nan, np.zeros(0), moving=False)


@dataclass(frozen=True, eq=False)
class Chunk:
    """One waypoint a tick in the base frame: (N, 3) positions, (N, 4) quaternions, (N,) gripper widths.

    A joint-space chunk also has (N, joints) `joints_rad`, which then is what runs, and its tool path is
    their forward kinematics. `done` says that the source believes the task is complete.

    For a foreign world, `rows` holds that world's own actions, one row a step, and they are what runs.
    If nobody has said what its columns mean, the chunk is opaque and has no waypoints.
    """

    id: int
    source: Source
    observation_id: int
    start_tick: int
    positions_m: Floats
    quats: Floats
    widths_m: Floats
    joints_rad: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    done: bool = False
    rows: Floats = field(default_factory=lambda: np.zeros((0, 0)))

    @property
    def steps(self) -> int:
        return len(self.rows) or len(self.widths_m)

    @property
    def opaque(self) -> bool:
        return len(self.widths_m) == 0

    @property
    def end(self) -> Pose:
        return Pose(self.positions_m[-1], self.quats[-1])

    def prefix(self, steps: int) -> "Chunk":
        if steps >= self.steps:
            return self
        return replace(
            self,
            positions_m=self.positions_m[:steps],
            quats=self.quats[:steps],
            widths_m=self.widths_m[:steps],
            joints_rad=self.joints_rad[:steps],
            rows=self.rows[:steps],
            done=False,
        )


@dataclass(frozen=True, eq=False)
class Shaped:
    chunk: Chunk
    mended: bool


@dataclass(frozen=True, eq=False)
class Path:
    """Waypoints of any length: (N, 3) positions, (N, 4) quaternions and (N,) widths, and any `rows`.

    If the path stops before a motion that was asked for, `unmade` says why.
    """

    positions_m: Floats
    quats: Floats
    widths_m: Floats
    rows: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    unmade: str = ""

    @staticmethod
    def opaque(rows: Floats) -> "Path":
        return Path(np.zeros((0, 3)), np.zeros((0, 4)), np.zeros(0), rows)

    @property
    def steps(self) -> int:
        return len(self.rows) or len(self.widths_m)

    def chunk(
        self, first: int, last: int, chunk_id: int, source: Source, observation_id: int, tick: int
    ) -> Chunk:
        part = slice(first, last)
        return Chunk(
            id=chunk_id,
            source=source,
            observation_id=observation_id,
            start_tick=tick,
            positions_m=self.positions_m[part],
            quats=self.quats[part],
            widths_m=self.widths_m[part],
            rows=self.rows[part],
        )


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

    `commanded` is the chunk's end. `reached` is measured when the receipt is written, which is LEAD_TICKS
    or more earlier unless the arm has braked. `tracking_error_m` compares the tool with its command then.
    `joints_rad` holds the measured joints at each tick since the last receipt.
    """

    chunk_id: int
    steps: int
    commanded: Setpoint
    reached: Pose
    reached_width_m: float
    tracking_error_m: float
    joints_rad: Floats
    refusal: Refusal | None = None

    @staticmethod
    def of_rows(chunk_id: int, steps: int, tick: int, states: Floats) -> "Receipt":
        """From a foreign world that does not say where its tool is. `states` has one row a step, or none."""
        return Receipt(
            chunk_id=chunk_id,
            steps=steps,
            commanded=Setpoint.unknown(tick),
            reached=Pose.unknown(),
            reached_width_m=math.nan,
            tracking_error_m=0.0,
            joints_rad=states,
        )
