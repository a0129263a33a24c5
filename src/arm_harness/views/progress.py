"""The lines that a run prints, the same from the command line and from a launch file."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from arm_harness.arbiter.audits import estimate_from_tallies
from arm_harness.errors import TeacherError
from arm_harness.harness.events import BLAME, Result
from arm_harness.views.margin import estimated_loss
from arm_harness.views.terms import counted

CALLS_PER_MARK = 2
MAX_MARKS = 40
_VERDICTS = {True: "solved", False: "FAILED", None: "unscored"}


def episode_line(result: Result, number: int, episodes: int | None = None) -> str:
    count = f"{number:>{len(str(episodes))}}/{episodes}" if episodes else str(number)
    bar = "#" * min(math.ceil(result.teacher_calls / CALLS_PER_MARK), MAX_MARKS)
    line = (
        f"episode {count}  seed {result.seed}  "
        f"{_VERDICTS[result.success]}  {result.chunks:3} chunks  "
        f"{_tokens([result]):>8} tokens  {result.teacher_calls:3} calls {bar}"
    )
    if result.teacher_grade:
        line += f"  teacher's grade: {result.teacher_grade}"
    if result.shadow_calls:
        line += f"  and {counted(result.shadow_calls, 'shadow call')}"
    if result.end_reason != "finished":
        line += f"  ({result.end_reason})"
    tallies = _tallies(result)
    missed = tallies.get("missed_faults")
    if missed:
        line += f"  {counted(missed, 'missed fault')}"
    if result.refusal:
        line += f"  {tallies.get('refused_chunks', 0)} refused by the limit gate: {result.refusal}"
    if result.end_reason == TeacherError.end_reason:
        line += f"  {result.error}"
    if result.change:
        line += f"\nreviews are back, because {result.change}"
    return line


def summary_line(results: Sequence[Result], max_loss: float | None = None) -> str:
    calls = sum(each.teacher_calls for each in results)
    line = f"{_solved(results)}, {counted(calls, 'teacher call')}, {_tokens(results)} tokens"
    shadow_calls = sum(each.shadow_calls for each in results)
    if shadow_calls:
        shadow_tokens = sum(each.shadow_tokens for each in results)
        line += f", and {counted(shadow_calls, 'shadow call')} with {shadow_tokens:,} tokens more"
    if any(each.tokens_estimated for each in results):
        line += " (~ marks an estimate)"
    cost_usd = sum(each.cost_usd for each in results)
    if not all(each.priced for each in results):
        line += ", cost unknown (set teacher.prices)"
    elif cost_usd:
        priced_as = max(each.priced_as for each in results)
        line += f", ~${cost_usd:.2f} if priced as {priced_as}" if priced_as else f", ${cost_usd:.2f}"
        if shadow_calls:
            line += f" in all (${sum(each.shadow_cost_usd for each in results):.2f} for shadow calls)"
    if results and results[-1].dir:
        line += f"; evidence in {Path(results[-1].dir).parent}"
    grades = Counter(each.teacher_grade for each in results if each.teacher_grade)
    if grades:
        listed = ", ".join(f"{count} {grade}" for grade, count in grades.most_common())
        line += f"\nthe teacher's grades, which are opinions and not scores: {listed}"
    failed_reviews = [each.end_reason for each in results].count(TeacherError.end_reason)
    if failed_reviews:
        line += f"\na failed call ended {counted(failed_reviews, 'episode')} early"
    tallies = [_tallies(each) for each in results]
    if any("missed_faults" in each for each in tallies):
        missed, skipped = (sum(each.get(key, 0) for each in tallies) for key in ("missed_faults", "skipped"))
        line += f"\nthe teacher would have refused {missed} of {counted(skipped, 'unreviewed chunk')}"
    audits = sum(each.get("audits", 0) for each in tallies)
    if audits:
        estimate = estimate_from_tallies(tallies)
        line += f"\nfaults among unreviewed chunks, from {counted(audits, 'audit')}: {estimate}"
    blames = [each[BLAME] for each in tallies if BLAME in each]
    reviews_all = any(each.name == "always" for result in results for each in result.reviews)
    if blames and max_loss is not None and not reviews_all:
        line += f"\n{estimated_loss(blames, max_loss)}"
    return line


def _solved(results: Sequence[Result]) -> str:
    verdicts = [each.success for each in results]
    unscored = verdicts.count(None)
    solved = f"{verdicts.count(True)} of {len(verdicts) - unscored} solved"
    if not unscored:
        return solved
    return f"{unscored} unscored" if unscored == len(verdicts) else f"{solved}, {unscored} unscored"


def _tallies(result: Result) -> dict[str, int]:
    return {each.name: each.count for each in result.tallies}


def _tokens(results: Sequence[Result]) -> str:
    mark = "~" if any(each.tokens_estimated for each in results) else ""
    return f"{mark}{sum(each.tokens for each in results):,}"
