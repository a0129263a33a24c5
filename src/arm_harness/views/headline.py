"""What some episodes cost and saved, and how many succeeded. Each figure says whether it was measured."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from arm_harness.evidence.summary import Ending
from arm_harness.harness.events import BLAME
from arm_harness.views.comparison import Comparison, can_pool
from arm_harness.views.groups import Group
from arm_harness.views.margin import estimated_loss
from arm_harness.views.statistics import share
from arm_harness.views.terms import counted, dollars

MEASURED, ESTIMATED = "measured", "estimated"


@dataclass(frozen=True)
class Tile:
    """`basis` is MEASURED, ESTIMATED, or empty for a setting. `amount` is what a table sorts by."""

    label: str
    value: str
    remark: str = ""
    basis: str = ""
    amount: float | None = None


def headline(groups: Sequence[Group], others: Sequence[Group]) -> list[Tile]:
    """Of one group, or of a suite's groups with one method. Among `others` may be runs of `always`."""
    results = [each for group in groups for each in group.results]
    against = _against_always(groups, others)
    return [
        _spent(groups[0], results),
        _saved(groups, results, against),
        _solved(groups, results),
        _margin(groups[0], results, against),
        _budget(groups[0], results),
    ]


def _against_always(groups: Sequence[Group], others: Sequence[Group]) -> Comparison | None:
    matches = []
    for group in groups:
        bases = [each for each in others if each is not group and each.reviews_all_of(group)]
        if not bases:
            return None
        matches.append((max(bases, key=lambda each: len(each.by_scene.keys() & group.by_scene)), group))
    is_sound = len(matches) == 1 or can_pool(matches)
    return Comparison(tuple(matches), groups[0].margin_points) if is_sound else None


def _cost_usd(results: Sequence[Ending]) -> float | None:
    costs_usd = [each.known_cost_usd for each in results]
    return None if None in costs_usd else sum(filter(None, costs_usd))


def _total(results: Sequence[Ending], key: str) -> float:
    return sum(each.extra(key) or 0 for each in results)


def _spent(group: Group, results: Sequence[Ending]) -> Tile:
    spent_usd, is_estimate = _cost_usd(results), any(each.tokens_estimated for each in results)
    shadow_calls = round(_total(results, "shadow_calls"))
    calls = counted(sum(each.teacher_calls for each in results) + shadow_calls, "call")
    remark = f"{calls} in {counted(len(results), 'episode')}"
    if spent_usd is None:
        return Tile("Spent", "unknown", f"{remark}, with no price recorded; see teacher.prices")
    if shadow_calls:
        remark += (
            f", with {dollars(_total(results, 'shadow_cost_usd'))} for {counted(shadow_calls, 'shadow call')}"
        )
    if spent_usd and group.priced_as:
        remark += f". {'Estimated' if is_estimate else 'Reported'} tokens at the price of {group.priced_as}"
    return Tile("Spent", dollars(spent_usd), remark, ESTIMATED if is_estimate else MEASURED, spent_usd)


def _saved(groups: Sequence[Group], results: Sequence[Ending], against: Comparison | None) -> Tile:
    """In calls, where they have no price."""
    label = "Saved against reviewing everything"
    if groups[0].review == "always":
        return Tile(label, "none", "every chunk was reviewed")
    calls = sum(each.teacher_calls for each in results) + _total(results, "shadow_calls")
    spent_usd = _cost_usd(results)
    if against and against.pairs == len(results):
        theirs = against.sides[0]
        full_calls, full_usd = float(sum(each.teacher_calls for each in theirs)), _cost_usd(theirs)
        is_estimate = any(each.tokens_estimated for each in (*theirs, *results))
        basis = "measured calls, estimated tokens" if is_estimate and full_usd else MEASURED
        how = f"that --review always took on the same {counted(len(theirs), 'seed')}"
    else:
        full_calls = sum(map(_calls_to_review_all, groups))
        full_usd = spent_usd / calls * full_calls if spent_usd and calls else None
        basis = ESTIMATED
        how = "that all chunks would take at the mean call here. --review always on these seeds measures it"
    if not full_calls:
        return Tile(label, "none", "no chunk was proposed for review")
    if full_usd and spent_usd is not None:
        saved, part = full_usd - spent_usd, 1 - spent_usd / full_usd
        remark, shadow_usd = (
            f"{part:z.0%} of the {dollars(full_usd)} {how}",
            _total(results, "shadow_cost_usd"),
        )
        if shadow_usd:
            remark += f". Without --shadow it would be {dollars(saved + shadow_usd)}"
        return Tile(label, dollars(saved), remark, basis, saved)
    whole = counted(round(full_calls), "call")
    return Tile(
        label,
        counted(round(full_calls - calls), "call"),
        f"{1 - calls / full_calls:z.0%} of the {whole} {how}",
        basis,
    )


def _calls_to_review_all(group: Group) -> float:
    """A failure runs long, and a review might have prevented it, so it counts for no more than a success."""
    ended = [(each.result.success, each.skips.proposals) for each in group.summaries if each.result]
    solved = [proposals for success, proposals in ended if success]
    usual = fmean(solved) if solved else float("inf")
    return sum(min(proposals, usual) if success is False else proposals for success, proposals in ended)


def _solved(groups: Sequence[Group], results: Sequence[Ending]) -> Tile:
    """The interval counts each scene once, and so does the share."""
    verdicts = Counter(each.success for group in groups for each in group.by_scene.values())
    scored = verdicts[True] + verdicts[False]
    left_out = {
        "unscored": verdicts[None],
        "more that repeated a seed": sum(group.repeats for group in groups),
        "more unfinished": sum(len(group.recordings) for group in groups) - len(results),
        "wrongly claimed": len([each for each in results if each.claimed and each.success is False]),
    }
    remarks = [f"{count:,} {what}" for what, count in left_out.items() if count]
    grades = Counter(each.extra("teacher_grade") for each in results if each.extra("teacher_grade"))
    if grades:
        remarks.append(_opinion(grades))
    if not scored:
        return Tile("Solved", "unscored", "; ".join(remarks))
    solved = share(verdicts[True], scored)
    remarks.insert(0, f"{verdicts[True]:,} of {scored:,}; 95% interval {solved.low:.0%} to {solved.high:.0%}")
    return Tile("Solved", f"{solved.value:.0%}", "; ".join(remarks), MEASURED, solved.value)


def _opinion(grades: Counter[str]) -> str:
    graded = ", ".join(f"{count:,} {grade}" for grade, count in grades.most_common())
    return f"in the teacher's opinion, which is no score: {graded}"


def _margin(group: Group, results: Sequence[Ending], against: Comparison | None) -> Tile:
    points = group.settings.get("max_loss")
    if points is None or group.review != "learned":
        return Tile("Margin", "none", "only --review learned keeps to one")
    blames = [each.extra(BLAME) for each in results if each.extra(BLAME) is not None]
    remark = estimated_loss(blames, points) if blames else "of success may be given up, and none was scored"
    if against and against.margin:
        remark = against.margin.sentence("Success", "reviewing everything")
    return Tile("Margin", f"{points:g} point{'' if points == 1 else 's'}", remark)


def _budget(group: Group, results: Sequence[Ending]) -> Tile:
    budget_usd, spent_usd = group.settings.get("budget"), _cost_usd(results)
    if budget_usd is None:
        return Tile("Budget", "none", "--budget sets one")
    taken = f"; these episodes took {spent_usd / budget_usd:.0%} of it" if spent_usd and budget_usd else ""
    return Tile("Budget", dollars(budget_usd), f"for the whole run{taken}")
