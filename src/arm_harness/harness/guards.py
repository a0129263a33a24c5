"""The signals that a decision graph's guards read, and the graph that a teacher left for its stage."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from arm_harness.control.chunk import Chunk, Receipt
from arm_harness.control.primitives import Motion
from arm_harness.geometry import wrap
from arm_harness.harness.events import Reading
from arm_harness.observation import Observation
from arm_harness.teacher.replies import Graph, Guard


@dataclass(frozen=True)
class Choice:
    """The one eligible node. With no `action`, it releases the student's proposal."""

    node: str
    origin: Literal["teacher", "learned"]
    action: tuple[Motion, ...]
    readings: tuple[Reading, ...]


def read_signals(observation: Observation, last: Receipt | None, proposal: Chunk) -> dict[str, float]:
    """A signal that cannot be read is NaN."""
    tool_m, end = observation.arm.tool.position_m.tolist(), proposal.path.end
    return {
        "width_m": observation.arm.width_m,
        **dict(zip(("tool_x_m", "tool_y_m", "tool_z_m"), tool_m, strict=True)),
        "tracking_error_m": last.tracking_error_m if last else math.nan,
        **dict(zip(("end_x_m", "end_y_m", "end_z_m"), end.position_m.tolist(), strict=True)),
        "end_yaw_rad": end.yaw_rad,
        "end_width_m": float(proposal.widths_m[-1]),
    }


def truth(readings: Iterable[Reading]) -> bool | None:
    """Whether all hold: false if any is false, otherwise unknown (None) if any cannot be read."""
    known = [None if math.isnan(each.value) else each.low <= each.value <= each.high for each in readings]
    return False if False in known else None if None in known else True


def only_eligible(candidates: Iterable[Choice]) -> Choice | None:
    """None unless exactly one is eligible. An unknown might be a second, so it sends the question on too."""
    possible = [choice for choice in candidates if truth(choice.readings) is not False]
    return possible[0] if len(possible) == 1 and truth(possible[0].readings) else None


class TeacherGraph:
    def __init__(self, graph: Graph) -> None:
        self.stage = graph.verdict.stage
        self._nodes = graph.nodes
        self._ran: set[str] = set()

    def choose(self, signals: Mapping[str, float]) -> Choice | None:
        return only_eligible(
            Choice(node.name, "teacher", node.action, tuple(_reading(each, signals) for each in node.guards))
            for node in self._nodes
            if self._ran.issuperset(node.after) and not (node.action and node.name in self._ran)
        )

    def ran(self, choice: Choice) -> None:
        self._ran.add(choice.node)


def _reading(guard: Guard, signals: Mapping[str, float]) -> Reading:
    value = signals.get(guard.signal, math.nan)
    if guard.signal == "end_yaw_rad":
        middle = (guard.low + guard.high) / 2
        value = middle + wrap(value - middle)
    return Reading(guard.signal, value, guard.low, guard.high)
