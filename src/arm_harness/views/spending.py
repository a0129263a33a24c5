"""The lines about a run's money."""

from collections.abc import Sequence
from statistics import fmean

from arm_harness.harness.events import Result
from arm_harness.views.terms import counted

FORECAST_AFTER = (3, 10, 30, 100, 300, 1000)
"""Episodes. Each forecast goes by the latest half of them, since learning makes episodes cheaper."""


def forecast(
    results: Sequence[Result], planned: int | None, spent_usd: float, limit_usd: float | None
) -> str:
    """Empty unless one is due. With no budget, only money that is really paid gets one."""
    if len(results) not in FORECAST_AFTER or len(results) == planned or results[-1].is_breakdown:
        return ""
    latest = [each for each in results[len(results) // 2 :] if not each.is_breakdown]
    each_usd = fmean(each.cost_usd for each in latest)
    if not each_usd or (limit_usd is None and any(each.priced_as for each in latest)):
        return ""
    parts = [f"forecast: about ${each_usd:.3f} an episode lately"]
    if planned:
        parts.append(f"${spent_usd + each_usd * (planned - len(results)):.2f} in all by episode {planned}")
    if limit_usd is not None:
        more = int(max(limit_usd - spent_usd, 0.0) / each_usd)
        parts.append(f"the budget lasts about {counted(more, 'more episode')}")
    return "; ".join(parts)


def spent_line(results: Sequence[Result], spent_usd: float, limit_usd: float) -> str:
    line = f"${spent_usd:.2f} of the budget of ${limit_usd:g} is spent"
    if any(each.priced_as for each in results):
        return f"{line}, as a rehearsal: this teacher costs nothing"
    unlisted_usd = spent_usd - sum(each.cost_usd for each in results)
    if unlisted_usd >= 0.005:
        line += f", with ${unlisted_usd:.2f} for episodes that were cut short and calls whose bill is unknown"
    return line
