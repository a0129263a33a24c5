"""Sets groups side by side on the scenes that both ran, and says which differences chance could explain."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from arm_harness.errors import BadInput
from arm_harness.evidence.summary import Ending
from arm_harness.views.groups import Group
from arm_harness.views.statistics import (
    Estimate,
    chance_of_difference,
    independent_difference,
    mean_difference,
    share_difference,
)

SIGNIFICANCE = 0.05
LEAST_PAIRS = 6
"""With fewer, no result can be significant: five wins out of five come by chance one time in 16."""
Pair: TypeAlias = tuple[Ending, Ending]


@dataclass(frozen=True)
class Measure:
    """`key` is the result's."""

    key: str
    label: str
    interval: Callable[..., Estimate] = mean_difference
    scale: float = 1.0


MEASURES = (
    Measure("success", "solved, %", interval=share_difference, scale=100),
    Measure("teacher_calls", "teacher calls"),
    Measure("tokens", "tokens"),
    Measure("robot_time_s", "robot time, s"),
)


@dataclass(frozen=True)
class Difference:
    """`a` and `b` are means over the pairs, and `b_minus_a` is in their unit."""

    measure: Measure
    pairs: int
    a: float
    b: float
    b_minus_a: Estimate
    p_value: float

    @property
    def within_noise(self) -> bool:
        return self.p_value >= SIGNIFICANCE or self.b_minus_a.low <= 0 <= self.b_minus_a.high


@dataclass(frozen=True)
class Comparison:
    """Side A against side B. A side has one group, or one for each task of a suite.

    Episodes whose scenes nobody named cannot be paired. Then every episode counts, and `pairs` is 0.
    """

    a: tuple[Group, ...]
    b: tuple[Group, ...]
    pairs: int
    differences: tuple[Difference, ...]

    @property
    def setting(self) -> str:
        return self.a[0].setting if len(self.a) == 1 else f"all {len(self.a)} tasks together"

    @property
    def is_paired(self) -> bool:
        return all(group.names_its_scenes for group in self.a + self.b)

    @property
    def repeats(self) -> int:
        """Episodes that are left out because their seed had run before."""
        return sum(group.repeats for group in self.a + self.b)

    @property
    def faults(self) -> int:
        """Episodes that a fault or a stop ended. They stay in, since dropping them could flatter a side."""
        return len([each for group in self.a + self.b for each in group.by_scene.values() if each.error])

    @property
    def unpaired(self) -> int:
        """Seeds that are left out because only one side ran them."""
        scenes = sum(len(group.by_scene) for group in self.a + self.b)
        return scenes - 2 * self.pairs if self.is_paired else 0


def compare(groups: Sequence[Group], baseline: str = "") -> list[Comparison]:
    """Each group against a baseline in its setting: one whose name holds `baseline`, or else an older one.

    Of several, the baseline is the oldest of those that share the most seeds with the group.
    """
    if not any(baseline in group.name for group in groups):
        names = "; ".join(group.name for group in groups[:8])
        raise BadInput(f"--baseline {baseline!r} is in no group's name: {names}")
    ordered = sorted(groups, key=lambda each: (baseline not in each.name, each.recordings[0].summary.started))

    matches: dict[tuple[str, str], list[tuple[Group, Group]]] = defaultdict(list)
    for index, group in enumerate(ordered):
        rivals = [each for each in ordered[:index] if each.setting == group.setting]
        if rivals:
            base = max(
                rivals, key=lambda each: (baseline in each.name, len(each.by_scene.keys() & group.by_scene))
            )
            matches[base.method, group.method].append((base, group))

    comparisons = []
    for suite in matches.values():
        comparisons += [_compared([match]) for match in suite]
        # One task on two robots has the same layouts, which must not count twice.
        tasks = {base.recordings[0].summary.name for base, _ in suite}
        # Without pairs, two sides that ran the tasks in other proportions would differ by that alone.
        if len(tasks) == len(suite) > 1 and all(a.names_its_scenes and b.names_its_scenes for a, b in suite):
            comparisons.append(_compared(suite))
    return comparisons


def _compared(matches: Sequence[tuple[Group, Group]]) -> Comparison:
    first_a, first_b = matches[0]
    if not (first_a.names_its_scenes and first_b.names_its_scenes):
        found = (_unpaired_difference(measure, first_a, first_b) for measure in MEASURES)
        return Comparison((first_a,), (first_b,), pairs=0, differences=tuple(filter(None, found)))
    pairs = [
        (a.by_scene[seed], b.by_scene[seed]) for a, b in matches for seed in a.by_scene if seed in b.by_scene
    ]
    differences = (_difference(measure, pairs) for measure in MEASURES)
    return Comparison(
        a=tuple(a for a, _ in matches),
        b=tuple(b for _, b in matches),
        pairs=len(pairs),
        differences=tuple(each for each in differences if each),
    )


def _difference(measure: Measure, pairs: Sequence[Pair]) -> Difference | None:
    """None without two pairs in which both sides have the measure, as when nobody scored the episodes."""
    values = [(getattr(a, measure.key), getattr(b, measure.key)) for a, b in pairs]
    known = [pair for pair in values if None not in pair]
    if len(known) < 2:
        return None
    a, b = np.array(known, dtype=float).T
    found, scale = measure.interval(b - a), measure.scale
    return Difference(
        measure=measure,
        pairs=len(known),
        a=scale * float(a.mean()),
        b=scale * float(b.mean()),
        b_minus_a=found.times(scale),
        p_value=chance_of_difference(b - a),
    )


def _unpaired_difference(measure: Measure, *sides: Group) -> Difference | None:
    values = ([getattr(each, measure.key) for each in side.by_scene.values()] for side in sides)
    a, b = (np.array([value for value in side if value is not None], dtype=float) for side in values)
    if min(len(a), len(b)) < 2:
        return None
    found, p_value = independent_difference(a, b, of_shares=measure.interval is share_difference)
    scale = measure.scale
    return Difference(
        measure, 0, scale * float(a.mean()), scale * float(b.mean()), found.times(scale), p_value
    )
