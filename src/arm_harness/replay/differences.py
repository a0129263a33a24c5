"""Where a rerun's motion differs from the recorded one, and whether that is only rounding."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import zip_longest
from typing import Any, TypeAlias

import numpy as np

from arm_harness.control.chunk import Receipt
from arm_harness.harness.events import Braked, Command, Event

Move: TypeAlias = Command | Receipt | Braked
ROUNDING = 1e-9
"""In radians or metres. A difference that comes from a processor's last bits begins far below this."""
GROWN_ROUNDING = 1e-2
"""Contact makes rounding grow. In ten episodes, 1e-15 at the start became up to 3e-3, and mostly 1e-5."""


@dataclass(frozen=True)
class Gap:
    """`size` is infinite where what differs is no number."""

    size: float
    where: str


@dataclass(frozen=True)
class Agreement:
    """`divergence` is empty unless something differs by more than rounding. `largest` is 0 if no bit does."""

    divergence: str
    largest: float

    @property
    def verdict(self) -> str:
        rounding = f"the same but for rounding (the largest difference is {self.largest:.1e})"
        return rounding if self.largest else "identical"


def agreement(recorded: Iterable[Event], fresh: Iterable[Event], joints: Sequence[str]) -> Agreement:
    gaps = list(_gaps(recorded, fresh, joints))
    largest = max((each.size for each in gaps if math.isfinite(each.size)), default=0.0)
    allowed = GROWN_ROUNDING if gaps and gaps[0].size <= ROUNDING else 0.0
    first = next((each for each in gaps if each.size > allowed), None)
    if first is None:
        return Agreement("", largest)
    divergence = f"{first.where}; the largest difference is {largest:.1e}" if largest else first.where
    if first is not gaps[0]:
        divergence += f"; the first was only {gaps[0].size:.1e}, and contact can make rounding grow"
    return Agreement(divergence, largest)


def moves(events: Iterable[Event]) -> Iterator[Move]:
    return (event for event in events if isinstance(event, Command | Receipt | Braked))


def _gaps(recorded: Iterable[Event], fresh: Iterable[Event], joints: Sequence[str]) -> Iterator[Gap]:
    tick = chunk_id = 0
    for old, new in zip_longest(_receipts(recorded), _receipts(fresh)):
        if old is None or new is None:
            ended = "recording" if old is None else "replay"
            yield Gap(math.inf, f"chunk {chunk_id}, tick {tick}: the {ended} ends there")
            return
        chunk_id = old.chunk_id or chunk_id
        for rows in zip(old.joints_rad.tolist(), new.joints_rad.tolist(), strict=False):
            tick += 1
            for name, was, now in zip(joints, *rows, strict=False):
                yield from _between(was, now, f"chunk {chunk_id}, tick {tick}, {name}")
        yield from _between(asdict(old), asdict(new), f"chunk {chunk_id}, tick {tick}, receipt")


def _receipts(events: Iterable[Event]) -> Iterator[Receipt]:
    for move in moves(events):
        if not isinstance(move, Command):
            yield move.receipt if isinstance(move, Braked) else move


def _between(old: Any, new: Any, path: str) -> Iterator[Gap]:
    old, new = (each.tolist() if isinstance(each, np.ndarray | np.generic) else each for each in (old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old:
            if name != "joint_names":  # They are no part of the motion, and earlier recordings lack them.
                yield from _between(old[name], new[name], f"{path}.{name}")
    elif isinstance(old, list | tuple):
        if len(old) != len(new):
            yield Gap(math.inf, f"{path}: recorded {len(old)} items, replayed {len(new)}")
        for index, pair in enumerate(zip(old, new, strict=False)):
            yield from _between(*pair, f"{path}[{index}]")
    elif old != new and repr(old) != repr(new):  # As text too, so that a refused NaN equals itself.
        size = abs(old - new) if isinstance(old, float) and isinstance(new, float) else math.inf
        yield Gap(math.inf if math.isnan(size) else size, f"{path}: recorded {old!r}, replayed {new!r}")
