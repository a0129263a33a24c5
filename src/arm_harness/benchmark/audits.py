"""The risk dial against blind schedules, and the audits' interval against what `--shadow` measures."""

from itertools import cycle

from arm_harness.arbiter.audits import estimate_from_tallies
from arm_harness.benchmark import stats
from arm_harness.benchmark.findings import Check, Findings, Plot, Row, Series, Table
from arm_harness.benchmark.lab import Episodes, Lab
from arm_harness.benchmark.modes import BLIND, FULL, rival
from arm_harness.benchmark.plan import BLOCK
from arm_harness.benchmark.stats import mean, success, total

DIALS = (0.01, 0.02, 0.05, None)
BLIND_RATES = (0.15, 0.3, 0.5, 0.75)
AUDITED_DIAL = 0.05
AUDIT_RATES = (0.2, 0.4)
"""High, since 300 audits take 6,000 released chunks by default, and uneven, so that weights matter."""
STRETCH = 5


def dial(lab: Lab) -> Findings:
    plan = lab.plan
    dials = {f"{share:.0%}" if share else "off": share for share in DIALS}
    families = {
        "learned": {label: FULL.relearned({"risk.max_share": share}) for label, share in dials.items()},
        **{
            kind: {rival(kind, rate)["review"]: BLIND.plus(rival(kind, rate)) for rate in BLIND_RATES}
            for kind in ("interval", "random")
        },
    }
    seeds = plan.seeds(plan.side_layouts)
    runs = {
        kind: lab.measure(kind, variants, [plan.study_task], seeds) for kind, variants in families.items()
    }
    rows: list[Row] = [
        {
            "mode": f"learned, dial {label}" if kind == "learned" else label,
            "success %": success(some),
            "calls": mean(some, "teacher_calls"),
            "released chunks": total(some, "skipped"),
            "missed faults": total(some, "missed_faults"),
            "their share %": _shadow_share(some),
        }
        for kind, family in runs.items()
        for label, some in family.items()
    ]
    series = [
        Series(
            kind,
            [mean(some, "teacher_calls") for some in family.values()],
            [mean(some, "missed_faults") for some in family.values()],
            list(family) if kind == "learned" else [],
        )
        for kind, family in runs.items()
    ]
    checks = [
        Check(
            f"dial at {label}: faults among {total(runs['learned'][label], 'skipped')} released chunks, %",
            _shadow_share(runs["learned"][label]),
            most=100 * share,
        )
        for label, share in dials.items()
        if share
    ]
    text = f"`risk.max_share` is set while learning too. On {len(seeds)} layouts of `{plan.study_task}`."
    plot = Plot(
        "dial",
        "The risk dial against blind schedules",
        "calls an episode",
        "missed faults an episode",
        series,
    )
    return Findings("The risk dial", text, [Table("Figures", rows)], checks, [plot])


def coverage(lab: Lab) -> Findings:
    plan, runs = lab.plan, _audited_runs(lab)
    found = [estimate_from_tallies(some) for some in runs]
    estimates = [stats.Estimate(100 * each.share, 100 * each.low, 100 * each.high) for each in found]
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
        Check("the largest shadow's share, against the dial, %", max(shares), most=100 * AUDITED_DIAL),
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
        False,
    )
    rates = " and ".join(f"{rate:.0%}" for rate in AUDIT_RATES)
    text = (
        f"Each run takes fresh layouts of `{plan.study_task}` until it has {plan.audits} audits. "
        f"All share one frozen experience, with the dial at {AUDITED_DIAL:.0%}. The audit rate switches "
        f"between {rates} every {STRETCH} episodes, far above its default, so that a run is short."
    )
    return Findings("The audits' interval", text, [Table("The runs", rows)], checks, [plot])


def _audited_runs(lab: Lab) -> list[Episodes]:
    plan, variant = lab.plan, FULL.relearned({"risk.max_share": AUDITED_DIAL})
    width = BLOCK // plan.audit_runs
    runs: list[Episodes] = [[] for _ in range(plan.audit_runs)]
    for offset, rate in zip(range(0, width - STRETCH + 1, STRETCH), cycle(AUDIT_RATES), strict=False):
        short = [index for index, some in enumerate(runs) if total(some, "audits") < plan.audits]
        seeds = [
            plan.first_seed + index * width + offset + step for index in short for step in range(STRETCH)
        ]
        audited = {"": variant.plus({"gates.audit_rate": rate})}
        for episode in lab.measure("auditing", audited, [plan.study_task], seeds)[""]:
            some = runs[(episode["seed"] - plan.first_seed) // width]
            if total(some, "audits") < plan.audits:
                some.append(episode)
    return runs


def _shadow_share(episodes: Episodes) -> float:
    return 100 * total(episodes, "missed_faults") / max(total(episodes, "skipped"), 1)
