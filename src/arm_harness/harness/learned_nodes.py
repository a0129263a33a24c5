"""Graph nodes fitted to decisions that were confirmed again and again, relative to the tool.

They are derived from the stages' examples and the remembered failures, so they need no store of their own,
are bounded as those are, and fade with them.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from arm_harness.arbiter import tool_features
from arm_harness.arbiter.experience import Experience, Failure, Move
from arm_harness.arbiter.stages import Match
from arm_harness.control.primitives import Grip, Motion, MoveBy, MoveTo
from arm_harness.geometry import Floats, Pose, wrap
from arm_harness.harness.events import Reading
from arm_harness.harness.guards import Choice, only_eligible
from arm_harness.settings.reuse import ReuseSettings

WIDTH_MARGIN_M = 0.004
HEIGHT_MARGIN_M = 0.01
TRACKING_M = 0.004
FAILURE_MARGIN = 1.2
"""A node needs the nearest opposite verdict to be this many times as far as its own evidence."""
SAME_MOVE = np.array([0.004, 0.004, 0.006, 0.1, 0.01])
"""Two corrections are the same when their moves differ by less than this."""
NO_GRIP = -1.0


def tool_relative(motions: Sequence[Motion], tool: Pose) -> tuple[Move, ...]:
    """A correction in the frame of the tool's heading. Empty if it has anything but moves and grips."""
    moves: list[Move] = []
    here_m, yaw_rad = tool.position_m, tool.yaw_rad
    for motion in motions:
        if isinstance(motion, Grip):
            moves.append((0.0, 0.0, 0.0, 0.0, motion.width_m))
            continue
        if isinstance(motion, MoveTo):
            move_m = np.array([motion.x_m, motion.y_m, motion.z_m]) - here_m
            turn_rad = 0.0 if motion.yaw_rad is None else wrap(motion.yaw_rad - yaw_rad)
        elif isinstance(motion, MoveBy):
            move_m, turn_rad = np.array([motion.dx_m, motion.dy_m, motion.dz_m]), motion.dyaw_rad
        else:
            return ()
        moves.append((*_turned(move_m[0], move_m[1], -tool.yaw_rad), float(move_m[2]), turn_rad, NO_GRIP))
        here_m, yaw_rad = here_m + move_m, yaw_rad + turn_rad
    return tuple(moves)


def _motions(moves: Sequence[Move], tool: Pose) -> tuple[Motion, ...]:
    return tuple(
        MoveBy(*_turned(x, y, tool.yaw_rad), z, turn) if width == NO_GRIP else Grip(width)
        for x, y, z, turn, width in moves
    )


def _turned(x: float, y: float, angle_rad: float) -> tuple[float, float]:
    cos, sin = math.cos(angle_rad), math.sin(angle_rad)
    return float(cos * x - sin * y), float(sin * x + cos * y)


@dataclass(frozen=True, eq=False)
class LearnedNode:
    """`evidence` holds the situations where it was verified, and `against` those judged the other way."""

    name: str
    stage: str
    kind: str
    moves: tuple[Move, ...]
    evidence: Floats
    against: Floats

    def choice(self, now: Floats, tracking_m: float, reach: float, radius: float, tool: Pose) -> Choice:
        distance = float(cdist(now[None], self.evidence).min())
        opposite = float(cdist(now[None], self.against).min(initial=1e3))
        readings = (
            Reading("likeness", distance / reach, 0.0, radius),
            Reading("nearness_to_opposite", distance / max(opposite, 1e-9), 0.0, 1 / FAILURE_MARGIN),
            _within(
                "width_m", tool_features.width_m(now), tool_features.width_m(self.evidence), WIDTH_MARGIN_M
            ),
            _within(
                "tool_z_m",
                tool_features.height_m(now),
                tool_features.height_m(self.evidence),
                HEIGHT_MARGIN_M,
            ),
            Reading("tracking_error_m", tracking_m, 0.0, TRACKING_M),
        )
        return Choice(self.name, "learned", _motions(self.moves, tool), readings)


def _within(signal: str, value: Floats, seen: Floats, margin: float) -> Reading:
    return Reading(signal, float(value), float(seen.min()) - margin, float(seen.max()) + margin)


def learned_nodes(experience: Experience, settings: ReuseSettings) -> Iterator[LearnedNode]:
    """Evidence from before a node was retired does not count towards bringing it back."""
    if experience.shape not in (None, tool_features.ONE_ARM):
        return
    for stage_name, stage in experience.stages.items():
        failures = [each for each in experience.failures if each.stage == stage_name]
        refused = _stack([each.features for each in failures])
        approved = _stack([each.features for each in stage.examples])
        groups: dict[tuple[str, tuple[Move, ...]], list[tuple[Floats, int]]] = defaultdict(list)
        for example in stage.examples:
            groups[tool_features.kind(example.features), ()].append((example.features, example.episode))
        for failure in failures:
            if failure.mended_by:
                groups[_group_of(failure, groups)].append((failure.features, failure.episode))
        for (kind, moves), seen in groups.items():
            name = f"{stage_name}: {'correct' if moves else 'release'} {kind}"
            fresh = [(at, episode) for at, episode in seen if episode > experience.retired.get(name, -1)]
            if len({episode for _, episode in fresh}) >= settings.confirmations:
                evidence = _stack([at for at, _ in fresh])
                yield LearnedNode(name, stage_name, kind, moves, evidence, approved if moves else refused)


def _group_of(
    failure: Failure, groups: Mapping[tuple[str, tuple[Move, ...]], object]
) -> tuple[str, tuple[Move, ...]]:
    kind, own = tool_features.kind(failure.features), failure.mended_by
    for other_kind, moves in groups:
        if (
            other_kind == kind
            and len(moves) == len(own)
            and (np.abs(np.subtract(moves, own)) < SAME_MOVE).all()
        ):
            return kind, moves
    return kind, own


def _stack(rows: Sequence[Floats]) -> Floats:
    return np.array(rows).reshape(-1, tool_features.SIZE)


class LearnedGraph:
    def __init__(self, nodes: Iterable[LearnedNode], settings: ReuseSettings) -> None:
        self._settings = settings
        self._nodes = list(nodes)

    def choose(
        self, now: Floats, match: Match, *, contact: bool, tracking_m: float, tool: Pose
    ) -> Choice | None:
        if not match.reach:  # The stage has too few examples to say what is near.
            return None
        radius = self._settings.contact_likeness if contact else self._settings.likeness
        kind = tool_features.kind(now)
        return only_eligible(
            node.choice(now, tracking_m, match.reach, radius, tool)
            for node in self._nodes
            if node.stage == (match.nearest if node.moves else match.stage) and node.kind == kind
        )

    def retire(self, name: str) -> None:
        self._nodes = [node for node in self._nodes if node.name != name]
