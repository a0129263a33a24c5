"""What a new setup may borrow from those that differ from it only in the instruction or the checkpoint.

Only what reviews can check is lent: verdicts and stages. What a missed fault costs, the account of failures
and proven corrections stay with the setup that earned them. A setup's own row never holds what it borrowed.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from typing import Any, TypeVar

from arm_harness.arbiter.experience import MAX_CASES, MAX_RELATIVES, MAX_STAGES, Experience, Stage
from arm_harness.arbiter.trust import Record

_INSTRUCTION = {"task", "instruction_sha256"}
_CHECKPOINT = {"student", "student_sha256", "server_sha256"}
T = TypeVar("T")


def relatives_of(key: str, keys: Iterable[str]) -> list[str]:
    """A library's setup is only a name, of which nothing says what it is akin to."""
    own = _facts(key)
    if "student" not in own:
        return []
    related = []
    for other in keys:
        facts = _facts(other)
        differences = {name for name in own | facts if own.get(name) != facts.get(name)}
        if differences and (differences <= _INSTRUCTION or differences <= _CHECKPOINT):
            related.append(other)
    return related[:MAX_RELATIVES]


def with_borrowed(own: Experience, lenders: Sequence[Experience], max_examples: int) -> Experience:
    """Its own cases come first, so the borrowed ones give way as those grow. Their episodes are negative."""
    shape = own.shape or next((each.shape for each in lenders if each.shape), None)
    lenders = [each for each in lenders if each.shape and each.shape == shape]
    if not lenders:
        return own

    def borrowed(episode: int, lender: int) -> int:
        return -1 - episode * len(lenders) - lender

    cases = [
        [replace(case, episode=borrowed(case.episode, index)) for case in each.cases]
        for index, each in enumerate(lenders)
    ]
    stages = {}
    for name in islice(dict.fromkeys(chain(own.stages, *(each.stages for each in lenders))), MAX_STAGES):
        mine, theirs = own.stages.get(name, Stage()), [each.stages.get(name, Stage()) for each in lenders]
        examples = [
            [replace(example, episode=borrowed(example.episode, index)) for example in stage.examples]
            for index, stage in enumerate(theirs)
        ]
        records = [stage.record for stage in (mine, *theirs)]
        stages[name] = Stage(
            record=Record(sum(each.good for each in records), sum(each.total for each in records)),
            examples=_filled(mine.examples, examples, max_examples),
            lengths=mine.lengths,
        )
    return replace(
        own,
        shape=shape,
        stages=stages,
        cases=_filled(own.cases, cases, MAX_CASES),
        lengths=own.lengths or lenders[0].lengths,
    )


def _filled(own: list[T], lent: list[list[T]], most: int) -> list[T]:
    in_turn = (each for each in chain(*zip_longest(*lent)) if each is not None)
    return [*own, *islice(in_turn, max(most - len(own), 0))]


def _facts(key: str) -> dict[str, Any]:
    """An imported store may have any text as a key."""
    try:
        named = json.loads(key)
        backend = named["student"].partition(":")[0] if ":" in named["student"] else ""
        return {**named, **named["details"], "details": None, "backend": backend}
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return {}
