"""Experience: a few short lessons, how they are looked up, and how a batch of episodes revises them."""

import re
from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args

from pydantic import Field

from arm_harness.settings.files import Section

Kind: TypeAlias = Literal["general", "task", "mistakes", "places"]
KINDS: tuple[Kind, ...] = get_args(Kind)

MAX_TEXT_CHARS = 200
RECALLED = 4
ALIKE = 0.6
"""The share of words that two notes have in common when they say the same thing."""
MIN_TRIALS = 4
PLACE_MEMORY = 50
"""A place is the mean of about this many sightings, so that it follows a table that is rearranged."""


class Lesson(Section):
    """`support` counts the episodes that noted it; `helped` and `failed` those that recalled it."""

    kind: Kind
    text: str = Field(max_length=MAX_TEXT_CHARS)
    position_m: tuple[()] | tuple[float, float, float] = ()
    support: int = Field(1, ge=1)
    helped: int = Field(0, ge=0)
    failed: int = Field(0, ge=0)

    @property
    def worth(self) -> int:
        return self.support + self.helped - self.failed


class LessonReport(Section):
    """What one episode leaves for the next consolidation."""

    success: bool
    notes: tuple[Lesson, ...] = ()
    recalled: tuple[Lesson, ...] = ()


def recall(lessons: Sequence[Lesson], query: str) -> list[Lesson]:
    """The lessons whose text or kind shares most words with the query. No query lists the best."""
    wanted = _words(query)
    shared = {each: len(wanted & _words(f"{each.kind} {each.text}")) for each in lessons}
    found = [each for each in lessons if shared[each] or not wanted]
    return sorted(found, key=lambda each: (-shared[each], -each.worth))[:RECALLED]


def consolidate(lessons: Sequence[Lesson], reports: Sequence[LessonReport], cap: int) -> list[Lesson]:
    """Update by outcome, add or merge the notes, then drop. The latest noted comes last."""
    kept = list(lessons)
    for report in reports:
        for used in report.recalled:
            index = _find(kept, used)
            if index is not None:
                outcome = "helped" if report.success else "failed"
                kept[index] = kept[index].model_copy(update={outcome: getattr(kept[index], outcome) + 1})
        # A failed episode has shown a mistake, but not that its skills or its sightings were right.
        for note in (each for each in report.notes if report.success or each.kind == "mistakes"):
            index = _find(kept, note)
            kept.append(note if index is None else _merged(kept.pop(index), note))
    kept = [each for each in kept if each.failed < MIN_TRIALS or each.worth > 0]
    general, own = ([each for each in kept if (each.kind == "general") == side] for side in (True, False))
    best = {*_best(general, cap), *_best(own, cap)}
    return [each for each in kept if each in best]


def _best(lessons: list[Lesson], cap: int) -> list[Lesson]:
    """Among equals the latest stays, or a full list could never change."""
    return sorted(lessons, key=lambda each: each.worth)[-cap:]


def _merged(old: Lesson, note: Lesson) -> Lesson:
    """The later wording, and the mean place."""
    position_m: tuple[float, ...] = note.position_m or old.position_m
    if old.position_m and note.position_m:
        share = 1 / min(old.support + 1, PLACE_MEMORY)
        pairs = zip(old.position_m, note.position_m, strict=True)
        position_m = tuple((1 - share) * was + share * now for was, now in pairs)
    return old.model_copy(update={"text": note.text, "position_m": position_m, "support": old.support + 1})


def _find(lessons: Sequence[Lesson], note: Lesson) -> int | None:
    # The names of two things may differ by one word, so a place must match whole.
    needed = 1.0 if note.kind == "places" else ALIKE
    scores = [_likeness(each.text, note.text) * (each.kind == note.kind) for each in lessons]
    return scores.index(max(scores)) if scores and max(scores) >= needed else None


def _likeness(one: str, other: str) -> float:
    first, second = _words(one), _words(other)
    return len(first & second) / len(first | second) if first or second else float(one == other)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold())) - {"a", "an", "the", "is", "of", "to", "it", "and"}
