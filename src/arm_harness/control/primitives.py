"""The eight primitives, the same for every model. Metres and radians, in the base frame.

Where a rig has several arms, a motion names the `arm` that makes it, and the others hold still.
"""

import math
from dataclasses import astuple, dataclass
from typing import ClassVar, TypeAlias

SLOWEST_M_S = 0.005
MAX_HOLD_STEPS = 1200


@dataclass(frozen=True)
class MoveTo:
    """Move the tool in a straight line. With a yaw it also turns to point down at that heading."""

    name: ClassVar[str] = "move_to"
    x_m: float
    y_m: float
    z_m: float
    yaw_rad: float | None = None
    speed_m_s: float | None = None
    arm: str = ""


@dataclass(frozen=True)
class MoveBy:
    """Move the tool by an offset, and turn it about the vertical."""

    name: ClassVar[str] = "move_by"
    dx_m: float = 0.0
    dy_m: float = 0.0
    dz_m: float = 0.0
    dyaw_rad: float = 0.0
    speed_m_s: float | None = None
    arm: str = ""


@dataclass(frozen=True)
class RotateDown:
    """Point the tool at the table without moving it, at a heading or the present one."""

    name: ClassVar[str] = "rotate_down"
    yaw_rad: float | None = None
    arm: str = ""


@dataclass(frozen=True)
class Grip:
    """Drive the fingers to a width and wait for them. 0 squeezes whatever is between them."""

    name: ClassVar[str] = "grip"
    width_m: float
    arm: str = ""


@dataclass(frozen=True)
class Hold:
    """Stay still for a number of 50 ms steps. Every arm does, so it need name none."""

    name: ClassVar[str] = "hold"
    steps: int = 10
    arm: str = ""


@dataclass(frozen=True)
class Look:
    """Stop and return fresh images. Also called `checkpoint`."""

    name: ClassVar[str] = "look"
    note: str = ""


@dataclass(frozen=True)
class Program:
    """Run a short program over the other primitives."""

    name: ClassVar[str] = "program"
    source: str


@dataclass(frozen=True)
class Finish:
    """End the episode. `success` is a claim, stored apart from the measured outcome."""

    name: ClassVar[str] = "finish"
    success: bool = True
    note: str = ""


Motion: TypeAlias = MoveTo | MoveBy | RotateDown | Grip | Hold
Primitive: TypeAlias = MoveTo | MoveBy | RotateDown | Grip | Hold | Look | Program | Finish

PRIMITIVES: dict[str, type[Primitive]] = {
    "move_to": MoveTo,
    "move_by": MoveBy,
    "rotate_down": RotateDown,
    "grip": Grip,
    "hold": Hold,
    "look": Look,
    "checkpoint": Look,
    "program": Program,
    "finish": Finish,
}


def is_finite(motion: Motion) -> bool:
    return all(math.isfinite(value) for value in astuple(motion) if not isinstance(value, str | None))


def out_of_range(motion: Motion, fastest_m_s: float) -> str:
    """Why it could not run as it is written. Empty if it can. `fastest_m_s` is 0 where no limit is known."""
    if isinstance(motion, Hold) and not 1 <= motion.steps <= MAX_HOLD_STEPS:
        return f"{motion.name}: steps must be from 1 to {MAX_HOLD_STEPS}, not {motion.steps}"
    if isinstance(motion, MoveTo | MoveBy) and motion.speed_m_s is not None:
        if motion.speed_m_s < SLOWEST_M_S:
            return f"speed_m_s must be at least {SLOWEST_M_S:g}, not {motion.speed_m_s:g}"
        if motion.speed_m_s > fastest_m_s > 0:
            return f"speed_m_s must be at most {fastest_m_s:g}, not {motion.speed_m_s:g}"
    return ""
