"""A comparison as one table of words, which the report and the terminal both show, and as JSON."""

from dataclasses import asdict
from typing import Any

from arm_harness.views.comparison import LEAST_PAIRS, Comparison, Difference
from arm_harness.views.groups import distinguishing
from arm_harness.views.tables import Row, Table
from arm_harness.views.terms import counted


def table(comparison: Comparison) -> Table:
    a, b = distinguishing(comparison.a[0], comparison.b[0])
    episodes_a, episodes_b = len(comparison.a[0].by_scene), len(comparison.b[0].by_scene)
    unpaired = f"{episodes_b} and {episodes_a} unpaired episodes"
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
            "b_minus_a": asdict(each.b_minus_a),
            "p_value": each.p_value,
            "within_noise": each.within_noise,
        }
        for each in comparison.differences
    }
    return {
        "setting": comparison.setting,
        "a": comparison.a[0].method,
        "b": comparison.b[0].method,
        "pairs": comparison.pairs,
        "repeats": comparison.repeats,
        "faults": comparison.faults,
        "unpaired": comparison.unpaired,
        "measures": measures,
    }


def _row(difference: Difference, pairs: int) -> Row:
    label, found = difference.measure.label, difference.b_minus_a
    direction = "B is higher" if found.value > 0 else "B is lower"
    return {
        "an episode": label if difference.pairs == pairs else f"{label} ({difference.pairs} scored)",
        "A": difference.a,
        "B": difference.b,
        "B - A [95% interval]": found,
        "verdict": "within noise" if difference.within_noise else direction,
    }


def _remarks(comparison: Comparison) -> list[str]:
    groups = comparison.a + comparison.b
    too_sure = any(
        each.within_noise and not each.b_minus_a.low <= 0 <= each.b_minus_a.high
        for each in comparison.differences
    )
    remarks = []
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
    if any(group.privileged for group in groups):
        remarks.append("A privileged teacher reads the simulator's state, which no real teacher can.")
    return remarks
