"""A comparison as one table of words, which the report and the terminal both show, and as JSON."""

import math
from dataclasses import asdict
from typing import Any

from arm_harness.views.comparison import COST, LEAST_PAIRS, Comparison, Difference
from arm_harness.views.groups import distinguishing
from arm_harness.views.tables import Row, Table
from arm_harness.views.terms import counted, dollars


def table(comparison: Comparison) -> Table:
    a, b = distinguishing(*comparison.matches[0])
    unpaired = f"{len(comparison.sides[1])} and {len(comparison.sides[0])} unpaired episodes"
    basis = counted(comparison.pairs, "shared seed") if comparison.is_paired else unpaired
    return Table(
        caption=f"{comparison.setting}: {b} (B) against {a} (A), on {basis}",
        rows=[_row(each, comparison.pairs) for each in comparison.differences],
        remarks=_remarks(comparison),
    )


def as_json(comparison: Comparison) -> dict[str, Any]:
    measures = {
        each.measure.key: {
            "pairs": each.pairs,
            "a": each.a,
            "b": each.b,
            "b_minus_a": {
                key: value if math.isfinite(value) else None for key, value in asdict(each.b_minus_a).items()
            },
            "p_value": each.p_value,
            "within_noise": each.within_noise,
        }
        for each in comparison.differences
    }
    return {
        "setting": comparison.setting,
        "a": comparison.groups[0].method,
        "b": comparison.groups[1].method,
        "pairs": comparison.pairs,
        "repeats": comparison.repeats,
        "faults": comparison.faults,
        "unpaired": comparison.unpaired,
        "measures": measures,
        "margin": comparison.margin and asdict(comparison.margin),
        "cost_estimated": _is_estimate(comparison),
    }


def _row(difference: Difference, pairs: int) -> Row:
    label, found = difference.measure.label, difference.b_minus_a
    direction = "B is higher" if found.value > 0 else "B is lower"
    return {
        "measure": label if difference.pairs == pairs else f"{label} ({difference.pairs} scored)",
        "A": difference.a,
        "B": difference.b,
        "B - A [95% interval]": found,
        "verdict": "within noise" if difference.within_noise else direction,
    }


def _is_estimate(comparison: Comparison) -> bool:
    return any(each.tokens_estimated for side in comparison.sides for each in side)


def _about_cost(comparison: Comparison) -> list[str]:
    remarks = []
    for name, group, side in zip("AB", comparison.groups, comparison.sides, strict=False):
        shadow_usd = sum(each.extra("shadow_cost_usd") or 0 for each in side)
        if any(COST.of(each) is None for each in side):
            remarks.append(f"No price was recorded for {name}'s calls.")
        elif shadow_usd:
            remarks.append(
                f"{name}'s cost includes {dollars(shadow_usd / len(side))} an episode for shadow calls."
            )
        if group.priced_as and any(each.tokens_estimated and each.cost_usd for each in side):
            remarks.append(f"Cost is an estimate: estimated tokens, at the price of {group.priced_as}.")
    return list(dict.fromkeys(remarks))


def _remarks(comparison: Comparison) -> list[str]:
    too_sure = any(
        each.within_noise and not each.b_minus_a.low <= 0 <= each.b_minus_a.high
        for each in comparison.differences
    )
    remarks = [comparison.margin.sentence("B's success", "A's")] if comparison.margin else []
    remarks += _about_cost(comparison)
    if not comparison.is_paired:
        remarks.append("Nobody said which episodes had the same scene, so all count and none is paired.")
    elif comparison.pairs < LEAST_PAIRS:
        remarks.append(f"It takes at least {LEAST_PAIRS} shared seeds to tell a difference from noise.")
    elif too_sure:
        remarks.append("An interval that excludes zero is still within noise when too few seeds differ.")
    if comparison.repeats:
        remarks.append(f"Left out: {counted(comparison.repeats, 'episode')} that repeated a seed.")
    if comparison.unpaired:
        remarks.append(f"Left out: {counted(comparison.unpaired, 'seed')} that only one side ran.")
    if comparison.faults:
        remarks.append(
            f"A fault or a stop ended {counted(comparison.faults, 'episode')}. "
            "Each counts for calls, and for success if it was scored."
        )
    if any(group.privileged for group in comparison.groups):
        remarks.append("A privileged teacher reads the simulator's state, which no real teacher can.")
    return remarks
