"""A group's figures in the report, from its summaries alone."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from arm_harness.arbiter.audits import estimate_from_tallies
from arm_harness.evidence.skips import Skips
from arm_harness.evidence.summary import Ending
from arm_harness.views.groups import Group
from arm_harness.views.terms import counted

MAX_NAMED_EPISODES = 30


@dataclass(frozen=True)
class _Ended:
    number: int
    result: Ending
    skips: Skips


def overview(group: Group, max_bars: int) -> dict[str, Any]:
    ended = [
        _Ended(number, each.result, each.skips)
        for number, each in enumerate(group.summaries, 1)
        if each.result
    ]
    results = [each.result for each in ended]
    per_bar = max(math.ceil(len(ended) / max_bars), 1)
    reasons = sum((Counter(each.reviews) for each in results), Counter[str]())
    return {
        "id": group.id,
        "name": group.name,
        "is_baseline": group.review == "always",
        "episodes": len(group.recordings),
        "estimated": any(each.tokens_estimated for each in results),
        "all": _bar(ended) if ended else None,
        "bars": [_bar(ended[first : first + per_bar]) for first in range(0, len(ended), per_bar)],
        "reasons": reasons.most_common(16),
        "notes": [*_who_ran(group), *_how_safe(group, results)],
    }


def _bar(ended: Sequence[_Ended]) -> dict[str, Any]:
    results = [each.result for each in ended]
    verdicts = Counter(each.success for each in results)
    proposals = sum(each.skips.proposals for each in ended)
    skipped = sum(each.skips.released + each.skips.reused for each in ended)
    return {
        "first": ended[0].number,
        "last": ended[-1].number,
        "count": len(ended),
        "scored": verdicts[True] + verdicts[False],
        "solved": verdicts[True],
        "missed": sum(each.extra("missed_faults") or 0 for each in results),
        "calls": fmean(each.teacher_calls for each in results),
        "tokens": fmean(each.tokens for each in results),
        "robot_time_s": fmean(each.robot_time_s for each in results),
        "skipped": skipped / proposals if proposals else None,
    }


def _who_ran(group: Group) -> list[tuple[str, str]]:
    identity = group.recordings[0].summary.identity
    teacher = str(identity.get("teacher"))[:200]
    if group.privileged:
        teacher += ". It is privileged: it reads the simulator's state, which no real teacher can."
    elif teacher.startswith("builtin"):
        teacher = "Built in and rule-based. Its tokens are estimates, and its latency is modelled."
    return [("Student", str(identity.get("student"))[:200]), ("Teacher", teacher)]


def _how_safe(group: Group, results: Sequence[Ending]) -> list[tuple[str, str]]:
    """How safe the skipping was, by each kind of measurement that these episodes have."""
    skips = sum((Counter(vars(each.skips)) for each in group.summaries), Counter[str]())
    tallies: Counter[str] = Counter()
    for result in results:
        tallies.update({name: each for name, each in (result.model_extra or {}).items() if type(each) is int})
    notes = []
    if skips["reviewed"] and group.review == "always":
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
        text = f"The teacher would have refused {missed} skipped chunks."
        numbers = list(map(str, group.missed_faults))
        if numbers:
            more = " and others" if len(numbers) > MAX_NAMED_EPISODES else ""
            text += f" Episodes with a miss: {', '.join(numbers[:MAX_NAMED_EPISODES])}{more}."
        if tallies["shadow_calls"]:
            text += (
                f" Asking took {counted(tallies['shadow_calls'], 'call')} and {tallies['shadow_tokens']:,} "
                "tokens, which count as spent, but not among the teacher calls and tokens of an episode."
            )
        notes.append(("Shadow", text))
    if skips["reused"]:
        reused = _share(skips["reused"], skips["proposals"])
        notes.append(("Reuse", f"An earlier answer stood in for a review for {reused} chunks."))
    return notes


def _share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / whole:.0%})" if whole else "0 of 0"
