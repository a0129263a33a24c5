"""The lines that a run prints, the same from the command line and from a launch file."""

from collections.abc import Sequence
from pathlib import Path

from arm_harness.arbiter.audits import estimate_from_tallies
from arm_harness.core.events import Result

BAR_CALLS = 2


def episode_line(result: Result, number: int, episodes: int) -> str:
    ending = "" if result.end_reason == "finished" else f"  ({result.end_reason})"
    return (
        f"episode {number:>{len(str(episodes))}}/{episodes}  seed {result.seed}  "
        f"{'solved' if result.success else 'FAILED'}  {result.chunks:3} chunks  "
        f"{_tokens([result]):>8} tokens  {result.teacher_calls:3} calls "
        f"{'#' * min(-(-result.teacher_calls // BAR_CALLS), 40)}{ending}"
    )


def summary_line(results: Sequence[Result]) -> str:
    solved, calls = sum(bool(each.success) for each in results), sum(each.teacher_calls for each in results)
    line = f"{solved} of {len(results)} solved, {calls} teacher calls, {_tokens(results)} tokens"
    if any(each.tokens_estimated for each in results):
        line += " (~ marks an estimate)"
    if cost_usd := sum(each.cost_usd for each in results):
        line += f", ${cost_usd:.2f}"
    if results and results[-1].dir:
        line += f"; evidence in {Path(results[-1].dir).parent}"
    tallies = [{count.name: count.count for count in each.tallies} for each in results]
    if audits := sum(each.get("audits", 0) for each in tallies):
        counted = f"{audits} audit{'s' * (audits != 1)}"
        line += f"\nfaults among unreviewed chunks, from {counted}: {estimate_from_tallies(tallies)}"
    return line


def _tokens(results: Sequence[Result]) -> str:
    return f"{'~' * any(each.tokens_estimated for each in results)}{sum(each.tokens for each in results):,}"
