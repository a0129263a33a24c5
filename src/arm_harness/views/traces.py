"""The tools' paths in every view. A line's colour says what became of it, and a tag whose it is."""

from collections.abc import Iterable
from dataclasses import dataclass

from arm_harness.control.chunk import Chunk
from arm_harness.geometry import Floats
from arm_harness.teacher.overlay import ARM_COLOURS
from arm_harness.views.terms import Colour


@dataclass(frozen=True, eq=False)
class Trace:
    """`kind` is a key of terms.KINDS. A rig's only arm has no name, and so gets no tag."""

    kind: str
    positions_m: Floats
    name: str
    arm_colour: Colour


def arm_colour(index: int) -> Colour:
    """As in the teacher's pictures."""
    return list(ARM_COLOURS.values())[index % len(ARM_COLOURS)]


def traces(chunk: Chunk | None, kind: str) -> tuple[Trace, ...]:
    """One for each arm, and none of an opaque chunk."""
    paths = chunk.paths if chunk else ()
    return tuple(Trace(kind, each.positions_m, each.name, arm_colour(i)) for i, each in enumerate(paths))


def tagged(drawn: Iterable[Trace]) -> list[Trace]:
    """Each named arm's last."""
    return list({each.name: each for each in drawn if each.name}.values())
