"""What a person would tell a teacher about the task and the arm. It holds no poses."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

from arm_harness.geometry import Floats

Shape: TypeAlias = Literal["box", "cylinder", "cup", "bin", "socket", "pad"]
Relation: TypeAlias = Literal["lifted", "on", "inside", "seated", "standing"]

WALL_M = 0.005
"""The thickness of a bin's or socket's floor, and of a bin's walls."""


@dataclass(frozen=True)
class Thing:
    """An object, with its full extents when upright and its colour as red, green, blue from 0 to 1."""

    name: str
    shape: Shape
    size_m: tuple[float, ...]
    colour: tuple[float, ...]
    fixed: bool = False

    @property
    def is_round(self) -> bool:
        return self.shape in ("cylinder", "cup", "socket")


@dataclass(frozen=True, eq=False)
class Placement:
    """Where a thing's centre is, truly or as perceived. It is never part of a Brief."""

    position_m: Floats
    yaw_rad: float
    upright: bool = True


@dataclass(frozen=True)
class Goal:
    """`thing` is lifted by `height_m`, is on, inside or seated in `target`, or is left standing.

    Goals come in order, and those that leave something standing come last. `arms` names the arm that does
    it, or two, of which the first must pass the thing into the hand of the second.
    """

    thing: str
    relation: Relation
    target: str = ""
    height_m: float = 0.0
    clearance_m: float = 0.0
    arms: tuple[str, ...] = ()

    @property
    def is_handed(self) -> bool:
        return len(self.arms) == 2

    @property
    def legs(self) -> tuple[str, ...]:
        """The arm at work in each part of it: to bring, take, let go and deliver a thing that is handed."""
        return self.arms * 2 if self.is_handed else self.arms or ("",)

    @property
    def relation_words(self) -> str:
        """The relation as it stands before the target in a sentence."""
        return "seated in" if self.relation == "seated" else self.relation


@dataclass(frozen=True)
class Reach:
    """The workspace of one of several arms."""

    arm: str
    low_m: tuple[float, ...]
    high_m: tuple[float, ...]


@dataclass(frozen=True)
class Brief:
    """The workspace is the box that the tool must stay in. `table_z_m` is None if there is no table."""

    instruction: str
    things: tuple[Thing, ...]
    goals: tuple[Goal, ...]
    open_width_m: float
    speed_limit_m_s: float
    workspace_low_m: tuple[float, ...]
    workspace_high_m: tuple[float, ...]
    table_z_m: float | None = 0.0
    finger_size_m: tuple[float, ...] = ()
    """A finger's width and thickness, if they are known."""
    reaches: tuple[Reach, ...] = ()
    """Where there are several arms, each has its own part of the workspace."""

    @staticmethod
    def of_instruction(instruction: str) -> "Brief":
        """For a foreign world, of which nothing else is known."""
        return Brief(
            instruction=instruction,
            things=(),
            goals=(),
            open_width_m=0.0,
            speed_limit_m_s=0.0,
            workspace_low_m=(),
            workspace_high_m=(),
            table_z_m=None,
        )

    @property
    def held_reach_m(self) -> float:
        """The furthest that any movable thing can stick out from a grip: the longest diagonal."""
        return max((math.hypot(*thing.size_m) for thing in self.things if not thing.fixed), default=0.0)

    def reach(self, arm: str) -> Reach:
        whole = Reach(arm, self.workspace_low_m, self.workspace_high_m)
        return next((reach for reach in self.reaches if reach.arm == arm), whole)

    def thing(self, name: str) -> Thing:
        return next(thing for thing in self.things if thing.name == name)

    @property
    def moving_goals(self) -> tuple[Goal, ...]:
        """The goals for which the arm must move something."""
        return tuple(goal for goal in self.goals if goal.relation != "standing")

    @property
    def obstacles(self) -> tuple[Thing, ...]:
        """The things that must be left standing."""
        return tuple(self.thing(goal.thing) for goal in self.goals if goal.relation == "standing")
