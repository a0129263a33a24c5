"""What the columns of a chunk mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, TypeAlias

MotionKind: TypeAlias = Literal["pose", "position", "joints"]

GRIP_CHANGE_M = 0.005
"""A gripper whose commanded width changes by more than this has been opened or closed."""
TICK_HZ = 20.0
"""The rate of the rows of an arm that we drive."""


@dataclass(frozen=True)
class Column:
    """A bound of None is not known."""

    name: str
    unit: str = ""
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class ArmColumns:
    """Which columns move one arm, and which commands its gripper. The only arm of a rig needs no name.

    A `relative` row is an offset, and any other is a target. Poses and positions are along `frame`'s axes.
    """

    name: str
    kind: MotionKind
    motion: tuple[int, ...]
    gripper: int
    relative: bool = False
    frame: str = "base"


@dataclass(frozen=True)
class ActionSpace:
    """By default nothing is known, and the space is opaque.

    `gripper_columns` lists the columns that command a gripper, one for each arm. A change of more than
    `gripper_change` in one of them is a moment of contact. A described space also has its `arms`, a name
    and a unit for each of its `columns`, and the rate at which its rows run.
    """

    gripper_columns: tuple[int, ...] = ()
    gripper_change: float = 0.5
    arms: tuple[ArmColumns, ...] = ()
    columns: tuple[Column, ...] = ()
    rate_hz: float | None = None

    @staticmethod
    def of_arms(
        arms: Mapping[str, tuple[MotionKind, Sequence[Column]]],
        *,
        gripper_change: float,
        rate_hz: float,
        relative: bool = False,
        frame: str = "base",
    ) -> "ActionSpace":
        """Each arm's columns in turn, of which the last is its gripper."""
        described: list[ArmColumns] = []
        columns: list[Column] = []
        for name, (kind, own) in arms.items():
            *motion, gripper = range(len(columns), len(columns) + len(own))
            described.append(ArmColumns(name, kind, tuple(motion), gripper, relative, frame))
            columns += [Column(f"{name} {c.name}".strip(), c.unit, c.low, c.high) for c in own]
        grippers = tuple(arm.gripper for arm in described)
        return ActionSpace(grippers, gripper_change, tuple(described), tuple(columns), rate_hz)

    @property
    def rows_a_tick(self) -> float:
        """Settings and motions count steps of 50 ms, and a described world may run its rows faster."""
        return (self.rate_hz or TICK_HZ) / TICK_HZ

    @property
    def tool_path(self) -> bool:
        """Whether a row is each tool's position in metres, its quaternion and its gripper's width."""
        return bool(self.arms) and all(arm.kind == "pose" and len(arm.motion) == 7 for arm in self.arms)


@cache
def driven_space(arms: tuple[tuple[str, int], ...]) -> ActionSpace:
    """Of arms that we drive: each one's name, and how many joints it is given, or 0 for its tool's pose."""
    pose = [*(Column(axis, "m") for axis in "xyz"), *(Column(f"q{axis}") for axis in "xyzw")]
    described: dict[str, tuple[MotionKind, list[Column]]] = {}
    for name, joints in arms:
        motion = [Column(f"joint {number + 1}", "rad") for number in range(joints)] or pose
        described[name] = ("joints" if joints else "pose", [*motion, Column("width", "m")])
    return ActionSpace.of_arms(described, gripper_change=GRIP_CHANGE_M, rate_hz=TICK_HZ)
