"""Whether one side's success is within a margin of another's, or how many more episodes would tell."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from arm_harness.views.statistics import Z_95, Estimate, share
from arm_harness.views.terms import counted

MOST_EPISODES = 100_000
"""Beyond this many more, the difference lies on the margin for any purpose."""


@dataclass(frozen=True)
class MarginVerdict:
    """`more_episodes` is for each side, if their rates hold. None once decided, or if no number would do."""

    points: float
    verdict: Literal["within", "outside", "undecided"]
    more_episodes: int | None = None

    def sentence(self, ours: str, theirs: str) -> str:
        margin = f"{self.points:g} point{'' if self.points == 1 else 's'} of {theirs}"
        if self.verdict != "undecided":
            is_or_not = "is" if self.verdict == "within" else "is not"
            return f"{ours} {is_or_not} within {margin}, with 95% confidence."
        unknown = f"{ours} may or may not be within {margin}."
        if self.more_episodes is None:
            return f"{unknown} It lies on the margin, so more episodes are unlikely to tell."
        more = counted(self.more_episodes, "more episode")
        return f"{unknown} At these rates, about {more} on each side would tell."


def judge_margin(
    gain: Estimate, points: float, *, episodes: int, variance: float, paired: bool
) -> MarginVerdict:
    """`gain` is in points, from `episodes` a side. `variance` is that of one episode's gain, from -1 to 1."""
    if gain.low >= -points:
        return MarginVerdict(points, "within")
    if gain.high < -points:
        return MarginVerdict(points, "outside")
    # The interval of statistics.share_difference, at each larger number of episodes.
    counts, mean = episodes + np.arange(1, MOST_EPISODES + 1), gain.value / 100
    sums, squares = counts * mean, counts * (variance + mean**2) + (1 if paired else 2)
    spreads = Z_95 * np.sqrt(squares - sums**2 / (counts + 2))
    beyond = (sums + (counts + 2) * points / 100) * np.sign(gain.value + points)
    deciding = np.flatnonzero(beyond >= spreads)
    return MarginVerdict(points, "undecided", int(deciding[0]) + 1 if len(deciding) else None)


def estimated_loss(blame_thousandths: Sequence[int], points: float) -> str:
    """The interval's top takes each failure with any blame as wholly lost."""
    count, blamed = len(blame_thousandths), sum(blame_thousandths) / 1000
    low = 100 * share(blamed, count).low
    high = 100 * share(sum(each > 0 for each in blame_thousandths), count).high
    if high <= points:
        verdict = "that is within"
    else:
        verdict = "that is over" if low > points else "too few episodes to tell whether that is within"
    return (
        f"estimated loss against reviewing everything: {100 * blamed / count:.1f} points "
        f"(95% interval {low:.1f} to {high:.1f}); {verdict} the margin of {points:g}"
    )
