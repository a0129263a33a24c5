"""Sets groups side by side on the scenes that both ran, and says which differences chance could explain."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from arm_harness.errors import BadInput
from arm_harness.evidence.summary import Ending
from arm_harness.geometry import Floats
from arm_harness.views.groups import Group
from arm_harness.views.margin import MarginVerdict, judge_margin
from arm_harness.views.statistics import (
    Estimate,
    chance_of_difference,
    independent_difference,
    mean_difference,
    ratio_difference,
    share_difference,
)

SIGNIFICANCE = 0.05
LEAST_PAIRS = 6
"""With fewer, no result can be significant: five wins out of five come by chance one time in 16."""
Match: TypeAlias = tuple[Group, Group]


@dataclass(frozen=True)
class Measure:
    key: str
    label: str
    of: Callable[[Ending], float | None]
    interval: Callable[..., Estimate] = mean_difference
    scale: float = 1.0


SUCCESS = Measure("success", "solved, %", lambda each: each.success, share_difference, scale=100)
COST = Measure("cost_usd", "cost an episode, $", lambda each: each.known_cost_usd)
COST_OF_SUCCESS = Measure("cost_usd_per_success", "cost a success, $", COST.of)
EFFORTS = (
    Measure("teacher_calls", "teacher calls", lambda each: each.teacher_calls),
    Measure("tokens", "tokens", lambda each: each.tokens),
    Measure("robot_time_s", "robot time, s", lambda each: each.robot_time_s),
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
    """Side A against side B, in one match of two groups, or in one for each task of a suite.

    Episodes whose scenes nobody named cannot be paired. Then every episode counts, and `pairs` is 0.
    `points` is the margin of success.
    """

    matches: tuple[Match, ...]
    points: float

    @property
    def groups(self) -> list[Group]:
        return [group for match in self.matches for group in match]

    @property
    def setting(self) -> str:
        tasks = len(self.matches)
        return self.groups[0].setting if tasks == 1 else f"all {tasks} tasks together"

    @cached_property
    def is_paired(self) -> bool:
        return all(group.names_its_scenes for group in self.groups)

    @cached_property
    def sides(self) -> tuple[list[Ending], list[Ending]]:
        """The results that count. If they are paired, they are in the same order."""
        if not self.is_paired:
            a, b = (
                [each for group in side for each in group.by_scene.values()]
                for side in zip(*self.matches, strict=True)
            )
            return a, b
        shared = [(a, b, scene) for a, b in self.matches for scene in a.by_scene if scene in b.by_scene]
        return [a.by_scene[scene] for a, _, scene in shared], [b.by_scene[scene] for _, b, scene in shared]

    @property
    def pairs(self) -> int:
        return len(self.sides[0]) if self.is_paired else 0

    @property
    def repeats(self) -> int:
        """Episodes that are left out because their seed had run before."""
        return sum(group.repeats for group in self.groups)

    @property
    def faults(self) -> int:
        """Episodes that a fault or a stop ended. They stay in, since dropping them could flatter a side."""
        return len([each for group in self.groups for each in group.by_scene.values() if each.error])

    @property
    def unpaired(self) -> int:
        """Seeds that are left out because only one side ran them."""
        return sum(len(group.by_scene) for group in self.groups) - sum(map(len, self.sides))

    @cached_property
    def differences(self) -> list[Difference]:
        is_paid = any(each.cost_usd for side in self.sides for each in side)
        costs = [self._difference(COST), self._cost_of_success()] if is_paid else []
        return list(filter(None, (self._difference(SUCCESS), *costs, *map(self._difference, EFFORTS))))

    @cached_property
    def margin(self) -> MarginVerdict | None:
        """None unless both sides have scored episodes."""
        gain = self._difference(SUCCESS)
        if gain is None:
            return None
        a, b = self._values(SUCCESS)
        variance = float((b - a).var() if self.is_paired else a.var() + b.var())
        episodes = min(len(a), len(b))
        return judge_margin(
            gain.b_minus_a, self.points, episodes=episodes, variance=variance, paired=self.is_paired
        )

    def _values(self, *measures: Measure) -> tuple[Floats, Floats]:
        """Each side's, with a column for each measure, from the episodes or pairs that have them all."""
        a, b = (
            np.array([[measure.of(each) for measure in measures] for each in side], dtype=float).reshape(
                -1, len(measures)
            )
            for side in self.sides
        )
        in_a, in_b = ~np.isnan(a).any(axis=1), ~np.isnan(b).any(axis=1)
        return (a[in_a & in_b], b[in_a & in_b]) if self.is_paired else (a[in_a], b[in_b])

    def _difference(self, measure: Measure) -> Difference | None:
        """None without two episodes a side that have the measure, as when nobody scored them."""
        a, b = (each[:, 0] for each in self._values(measure))
        if min(len(a), len(b)) < 2:
            return None
        if self.is_paired:
            found, p_value = measure.interval(b - a), chance_of_difference(b - a)
        else:
            found, p_value = independent_difference(a, b, of_shares=measure is SUCCESS)
        pairs, scale = len(a) if self.is_paired else 0, measure.scale
        return Difference(
            measure, pairs, scale * float(a.mean()), scale * float(b.mean()), found.times(scale), p_value
        )

    def _cost_of_success(self) -> Difference | None:
        """The whole cost, failures included, over the successes. None if a side has no success."""
        a, b = self._values(COST, SUCCESS)
        fewest = min(len(a), len(b))
        if fewest < 2 or not (a[:, 1].any() and b[:, 1].any()):
            return None
        found, p_value = ratio_difference(a, b, paired=self.is_paired)
        a_usd, b_usd = (float(each[:, 0].sum() / each[:, 1].sum()) for each in (a, b))
        pairs = len(a) if self.is_paired else 0
        return Difference(
            COST_OF_SUCCESS, pairs, a_usd, b_usd, found, p_value if fewest >= LEAST_PAIRS else 1.0
        )


def compare(groups: Sequence[Group], baseline: str = "", points: float | None = None) -> list[Comparison]:
    """Each group against a baseline in its setting: one whose name holds `baseline`, or else an older one.

    Of several, the baseline is the oldest of those that share the most seeds with the group. The margin is
    `points`, or else the one that the group ran with.
    """
    if not any(baseline in group.name for group in groups):
        names = "; ".join(group.name for group in groups[:8])
        raise BadInput(f"--baseline {baseline!r} is in no group's name: {names}")
    ordered = sorted(groups, key=lambda each: (baseline not in each.name, each.recordings[0].summary.started))

    matches: dict[tuple[str, str], list[Match]] = defaultdict(list)
    for index, group in enumerate(ordered):
        rivals = [each for each in ordered[:index] if each.setting == group.setting]
        if rivals:
            base = max(
                rivals, key=lambda each: (baseline in each.name, len(each.by_scene.keys() & group.by_scene))
            )
            matches[base.method, group.method].append((base, group))

    comparisons = []
    for suite in matches.values():
        margin = suite[0][1].margin_points if points is None else points
        comparisons += [Comparison((match,), margin) for match in suite]
        if len(suite) > 1 and can_pool(suite):
            comparisons.append(Comparison(tuple(suite), margin))
    return comparisons


def can_pool(matches: Sequence[Match]) -> bool:
    # One task on two robots has the same layouts, which must not count twice.
    tasks = {base.recordings[0].summary.name for base, _ in matches}
    # Without pairs, two sides that ran the tasks in other proportions would differ by that alone.
    return len(tasks) == len(matches) and all(a.names_its_scenes and b.names_its_scenes for a, b in matches)
