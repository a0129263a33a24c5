"""`risk.max_share` and the audits' interval, each against what `--shadow` measures."""

from itertools import cycle
from typing import Any

from arm_harness.arbiter.audits import estimate_from_tallies
from arm_harness.benchmark.findings import Check, Findings
from arm_harness.benchmark.lab import Lab
from arm_harness.benchmark.plan import BLOCK
from arm_harness.benchmark.rivals import LEARNED
from arm_harness.views.plots import Plot, Series
from arm_harness.views.statistics import Episodes, Estimate, mean, success, total
from arm_harness.views.tables import Row, Table

BOUNDS = (0.01, 0.02, 0.05)
AUDITED_BOUND = 0.05
AUDIT_RATES = (0.2, 0.4)
"""High, since 300 audits take 6,000 released chunks by default, and uneven, so that weights matter."""
STRETCH = 5


def bounds(lab: Lab) -> Findings:
    plan = lab.plan
    variants = {f"{share:.0%}": LEARNED.relearned({"risk.max_share": share}) for share in BOUNDS}
    runs = lab.measure("bounds", variants | {"not set": LEARNED}, [plan.study_task], plan.seeds)
    rows: list[Row] = [
        {
            "risk.max_share": label,
            "success %": success(some),
            "calls": mean(some, "teacher_calls"),
            "released chunks": total(some, "skipped"),
            "missed faults": total(some, "missed_faults"),
            "their share %": _shadow_share(some),
        }
        for label, some in runs.items()
    ]
    checks = [
        Check(
            f"faults among released chunks with a bound of {label}, %",
            _shadow_share(runs[label]),
            most=100 * share,
        )
        for label, share in zip(variants, BOUNDS, strict=True)
    ]
    text = f"The bound also holds while learning. There are {plan.layouts} layouts of `{plan.study_task}`."
    return Findings("A bound on the share of faults", text, [Table("Figures", rows)], checks)


def coverage(lab: Lab) -> Findings:
    plan, runs = lab.plan, _audited_runs(lab)
    found = [estimate_from_tallies(some) for some in runs]
    estimates = [Estimate(100 * each.share, 100 * each.low, 100 * each.high) for each in found]
    shares = [_shadow_share(some) for some in runs]
    covered = [each.low <= share <= each.high for each, share in zip(estimates, shares, strict=True)]
    rows: list[Row] = [
        {
            "seeds": f"{some[0]['seed']} to {some[-1]['seed']}",
            "audits": total(some, "audits"),
            "estimate %": estimate,
            "shadow %": share,
            "covered": "yes" if is_covered else "no",
        }
        for some, estimate, share, is_covered in zip(runs, estimates, shares, covered, strict=True)
    ]
    widest = max(max(each.high - each.value, each.value - each.low) for each in estimates)
    checks = [
        Check(f"the interval's longest arm at {plan.audits} audits, points", widest, most=3),
        Check(f"of {len(runs)} runs, in which it covers the shadow's share", sum(covered), 0.9 * len(runs)),
        Check("the largest shadow's share, against its bound, %", max(shares), most=100 * AUDITED_BOUND),
    ]
    numbers = [index + 1.0 for index in range(len(runs))]
    spans = [(each.low, each.high) for each in estimates]
    series = [
        Series("audits", numbers, [each.value for each in estimates], spans=spans),
        Series("shadow", numbers, shares),
    ]
    plot = Plot(
        "audits",
        "The audits' 95% interval, and the measured share",
        "run",
        "faults among released, %",
        series,
        lines=False,
    )
    rates = " and ".join(f"{rate:.0%}" for rate in AUDIT_RATES)
    text = (
        f"Each run takes fresh layouts of `{plan.study_task}` until it has {plan.audits} audits. "
        f"All share one frozen experience, with a bound of {AUDITED_BOUND:.0%}. The audit rate switches "
        f"between {rates} every {STRETCH} episodes, far above its default, so that a run is short."
    )
    return Findings("The audits' interval", text, [Table("The runs", rows)], checks, [plot])


def _audited_runs(lab: Lab) -> list[list[dict[str, Any]]]:
    plan, variant = lab.plan, LEARNED.relearned({"risk.max_share": AUDITED_BOUND})
    width = BLOCK // plan.audit_runs
    runs: list[list[dict[str, Any]]] = [[] for _ in range(plan.audit_runs)]
    for offset, rate in zip(range(0, width - STRETCH + 1, STRETCH), cycle(AUDIT_RATES), strict=False):
        short = [index for index, some in enumerate(runs) if total(some, "audits") < plan.audits]
        seeds = [
            plan.first_seed + index * width + offset + step for index in short for step in range(STRETCH)
        ]
        if not seeds:
            break
        audited = {"": variant.plus({"gates.audit_rate": rate})}
        for episode in lab.measure("auditing", audited, [plan.study_task], seeds)[""]:
            some = runs[(episode["seed"] - plan.first_seed) // width]
            if total(some, "audits") < plan.audits:
                some.append(episode)
    return runs


def _shadow_share(episodes: Episodes) -> float:
    return 100 * total(episodes, "missed_faults") / max(total(episodes, "skipped"), 1)
