"""A report's figures, from summaries alone: totals and series for each group of like episodes."""

import statistics
from collections import Counter
from collections.abc import Sequence
from typing import Any

from arm_harness.arbiter.audits import estimate_from_tallies
from arm_harness.evidence.summary import Ending, Summary

MAX_BARS = 100


def group_name(summary: Summary) -> str:
    """Episodes are set side by side only when the same parts ran them in the same way."""
    settings, identity = summary.settings, summary.identity
    drive = "own program" if settings.get("program") else settings.get("drive")
    parts = (
        summary.name,
        identity.get("robot"),
        f"review {settings.get('review')}" if drive == "student" else f"drive {drive}",
        f"teacher {identity.get('teacher')}" if _provider(summary) != "builtin" else "",
        "patched" if identity.get("patch") else "",
        f"disturb {settings['disturb']}" if settings.get("disturb") else "",
        summary.world if summary.world != "lockstep" else "",
    )
    return " · ".join(str(part)[:60] for part in parts if part)


def overview(summaries: Sequence[Summary]) -> dict[str, Any]:
    """`summaries` are one group's, oldest first."""
    ended = [(number, each, each.result) for number, each in enumerate(summaries, 1) if each.result]
    results = [result for _, _, result in ended]
    per_bar = -(-len(ended) // MAX_BARS) or 1
    reasons = sum((Counter(each.reviews) for each in results), Counter[str]())
    skips = sum((Counter(vars(each.skips)) for each in summaries), Counter[str]())
    return {
        "episodes": len(summaries),
        "cut_short": len(summaries) - len(ended),
        "estimated": any(each.tokens_estimated for each in results),
        "false_claims": sum(each.claimed and not each.success for each in results),
        "cost_usd": sum(each.cost_usd for each in results),
        "all": _bar(ended) if ended else None,
        "bars": [_bar(ended[first : first + per_bar]) for first in range(0, len(ended), per_bar)],
        "reasons": reasons.most_common(16),
        "notes": _notes(summaries, results, skips),
    }


def _bar(ended: Sequence[tuple[int, Summary, Ending]]) -> dict[str, Any]:
    skips = [summary.skips for _, summary, _ in ended]
    proposals = sum(each.proposals for each in skips)
    return {
        "first": ended[0][0],
        "last": ended[-1][0],
        "count": len(ended),
        "solved": sum(result.success for _, _, result in ended),
        "calls": statistics.fmean(result.teacher_calls for _, _, result in ended),
        "tokens": statistics.fmean(result.tokens for _, _, result in ended),
        "robot_time_s": statistics.fmean(result.robot_time_s for _, _, result in ended),
        "skipped": sum(each.released + each.reused for each in skips) / proposals if proposals else None,
    }


def _notes(
    summaries: Sequence[Summary], results: Sequence[Ending], skips: Counter[str]
) -> list[tuple[str, str]]:
    """How safe the skipping was, by each kind of measurement that these episodes have."""
    tallies: Counter[str] = Counter()
    for result in results:
        tallies.update({name: each for name, each in (result.model_extra or {}).items() if type(each) is int})
    notes = []
    if skips["reviewed"] and summaries[0].settings.get("review") == "always":
        text = (
            f"The gates would have skipped {_share(skips['would_skip'], skips['reviewed'])} reviews, "
            f"and let through {_share(skips['would_miss'], skips['faults'])} faults."
        )
        notes.append(("Before you trust", text))
    if tallies["audits"]:
        text = (
            f"An estimated {estimate_from_tallies([tallies])} of skipped chunks are faults; "
            f"the teacher refused {tallies['audit_faults']:,} of {tallies['audits']:,} audited."
        )
        notes.append(("Audits", text))
    if tallies["skipped"]:
        missed = _share(tallies["missed_faults"], tallies["skipped"])
        notes.append(("Shadow", f"The teacher would have refused {missed} skipped chunks."))
    if skips["reused"]:
        notes.append(
            ("Reuse", f"A graph node answered for {_share(skips['reused'], skips['proposals'])} proposals.")
        )
    if any(_provider(each) == "builtin" for each in summaries):
        notes.append(
            ("Teacher", "Built in and rule-based. Its tokens are estimates, and its latency is modelled.")
        )
    return notes


def _share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,}" + (f" ({part / whole:.0%})" if whole else "")


def _provider(summary: Summary) -> object:
    teacher = summary.settings.get("teacher")
    return teacher.get("provider") if isinstance(teacher, dict) else None
