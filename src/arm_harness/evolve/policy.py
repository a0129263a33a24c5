"""The built-in engineer's policy: from a batch of packets to one rule, a word at a time."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from arm_harness.errors import BadInput
from arm_harness.evolve.grammar import AIMED, AIMS, CONDITIONS, FITTING, MOMENTS, SLOTS, Rule, holds
from arm_harness.evolve.packets import Moment, Packet, troubled
from arm_harness.geometry import Floats
from arm_harness.util.files import read_versioned
from arm_harness.util.grpo import SampledChoice, Softmax
from arm_harness.util.resources import shipped

WEIGHTS_VERSION = 1
RARE = 0.2
RECURRING = 0.3
WORDS = tuple(word for slot in SLOTS for word in slot)
SHAPE = (1 + 2 * len(MOMENTS) + len(WORDS), len(WORDS))
"""A constant, two signs of trouble for each moment, and the words chosen so far."""


@dataclass(frozen=True, eq=False)
class FailureSummary:
    """`possible` has the moments and conditions that occurred. A rule for any other could not fire."""

    signs: Floats
    possible: frozenset[tuple[str, str]]

    @staticmethod
    def of(packets: Sequence[Packet]) -> "FailureSummary":
        bad = troubled(packets)
        good = [each for each in packets if each not in bad]
        signs = [
            _share(bad, moment, condition) - _share(good, moment, condition) if bad else 0.0
            for moment in MOMENTS
            for condition in ("always", "beside_10mm")
        ]
        # With a teacher, a rule can also save calls in an episode that went well.
        improvable = packets if not bad or any(each.calls for each in packets) else bad
        possible = {(each, test) for each in MOMENTS for test in CONDITIONS if _share(improvable, each, test)}
        return FailureSummary(np.array(signs), frozenset(possible))


def suspect(packets: Sequence[Packet]) -> frozenset[tuple[str, str]]:
    """The moment and condition that most often is the first rare thing in a troubled episode, if any is."""
    bad = troubled(packets)
    good = [each for each in packets if each not in bad]
    rare = {(each, test) for each in MOMENTS for test in CONDITIONS if _share(good, each, test) < RARE}
    found: Counter[tuple[str, str]] = Counter()
    for packet in bad:
        odd = (
            rare & {(each.name, test) for test in CONDITIONS if _holds(test, each)} for each in packet.moments
        )
        found.update(next(filter(None, odd), ()))

    def blame(pair: tuple[str, str]) -> tuple[float, float]:
        return found[pair] / len(bad) - _share(good, *pair), CONDITIONS[pair[1]][1]

    recurring = sorted(pair for pair in found if found[pair] >= RECURRING * len(bad))
    return frozenset(sorted(recurring, key=blame)[-1:])


def _holds(condition: str, moment: Moment) -> bool:
    return holds(condition, {"beside": moment.beside_m, "above": moment.above_m})


def _share(packets: Sequence[Packet], moment: str, condition: str) -> float:
    """Of the packets in which the condition held at that moment."""
    matching = [
        packet
        for packet in packets
        if any(each.name == moment and _holds(condition, each) for each in packet.moments)
    ]
    return len(matching) / max(len(packets), 1)


def compose(
    policy: Softmax, situation: FailureSummary, rng: np.random.Generator
) -> tuple[Rule, tuple[SampledChoice, ...]]:
    words: list[str] = []
    choices = []
    for slot in range(len(SLOTS)):
        features = np.concatenate(([1.0], situation.signs, np.isin(WORDS, words)))
        choices.append(policy.choose(features, np.isin(WORDS, _offered(situation, words, slot)), rng))
        words.append(WORDS[choices[-1].action])
    return Rule(*words), tuple(choices)


def _offered(situation: FailureSummary, words: Sequence[str], slot: int) -> Sequence[str]:
    if slot == 0:
        return [moment for moment, _ in situation.possible] or MOMENTS
    if slot == 1:
        return [test for moment, test in situation.possible if moment == words[0]] or ["always"]
    if slot == 2:
        return FITTING[words[0]]
    return AIMS[:1] if words[1] == "always" and words[2] not in AIMED else AIMS


def load_policy(name: str) -> Softmax:
    """`uniform`, a file or, for an empty name, the shipped weights."""
    if name == "uniform":
        return Softmax(np.zeros(SHAPE))
    path = Path(name) if name else shipped("config", "engineer.json")
    stored = read_versioned(path, newest=WEIGHTS_VERSION)
    try:
        weights = np.array(stored["weights"], dtype=float)
        fits = tuple(stored["words"]) == WORDS
    except (ValueError, LookupError, TypeError):
        fits = False
    if not (fits and weights.shape == SHAPE and (np.abs(weights) < 100).all()):
        raise BadInput(f"{path} does not hold engineer weights of version {WEIGHTS_VERSION}")
    return Softmax(weights)


def policy_text(policy: Softmax) -> str:
    return json.dumps(
        {"version": WEIGHTS_VERSION, "words": WORDS, "weights": policy.weights.round(3).tolist()}
    )
