"""What an engineer is asked, and the built-in one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

import numpy as np

from arm_harness.evolve.candidate import BOUNDED, FREE, Candidate, value_of
from arm_harness.evolve.grammar import Rule, extended
from arm_harness.evolve.lineage import Attempt
from arm_harness.evolve.packets import Packet
from arm_harness.evolve.policy import FailureSummary, compose, suspect
from arm_harness.run.setup import Setup
from arm_harness.settings.review import MODES
from arm_harness.teacher.contract import Usage
from arm_harness.util.grpo import Softmax

DRAWS_A_CANDIDATE = 10


@dataclass(frozen=True, eq=False)
class Commission:
    """`packets` are from training seeds alone. `tried` has earlier candidates with their training scores."""

    kind: Literal["patch", "settings"]
    setup: Setup
    current: Candidate
    packets: Sequence[Packet]
    tried: Sequence[Attempt]
    count: int
    rng: np.random.Generator


class Engineer(Protocol):
    def propose(self, commission: Commission) -> tuple[list[Candidate], Usage | None]:
        """Candidates, valid or not, and what a model was paid for them."""


class BuiltinEngineer:
    """It adds one rule to the patch, or changes one setting, and repeats nothing that was tried."""

    def __init__(self, policy: Softmax) -> None:
        self._policy = policy

    def propose(self, commission: Commission) -> tuple[list[Candidate], None]:
        drawn = self._patches(commission) if commission.kind == "patch" else _settings(commission)
        tried = {each.title for each in commission.tried}
        fresh = {each.key: each for each in drawn if each.title not in tried}
        fresh.pop(commission.current.key, None)
        return list(fresh.values())[: commission.count], None

    def _patches(self, commission: Commission) -> list[Candidate]:
        current, situation = commission.current, FailureSummary.of(commission.packets)
        # The weights were trained on other tasks, so two draws in three look only at this one's suspect.
        focused = replace(situation, possible=suspect(commission.packets) or situation.possible)
        tried = {each.title for each in commission.tried}
        # Rules that differ only in a threshold mostly share their fate, so a turn tries one of them.
        rules: dict[tuple[str, str, bool], Rule] = {}
        for each in [focused, focused, situation] * commission.count * DRAWS_A_CANDIDATE:
            rule = compose(self._policy, each, commission.rng)[0]
            if str(rule) not in tried and len(rules) < commission.count:
                rules.setdefault((rule.moment, rule.action, rule.condition == "always"), rule)
        return [
            Candidate(patch=extended(current.patch, rule), changes=current.changes, title=str(rule))
            for rule in rules.values()
        ]


def _settings(commission: Commission) -> list[Candidate]:
    """Each setting's other values, and the guidance with one line left out."""
    settings = commission.current.settings(commission.setup.settings)
    knobs = dict(FREE) if settings.evolve.cost == "tokens" or settings.teacher.provider != "builtin" else {}
    knobs |= BOUNDED if MODES[settings.mode.name].learns else {}
    changes: list[dict[str, Any]] = []
    for key, values in knobs.items():
        changes += [{key: value} for value in values if value != value_of(settings, key)]
    lines = settings.teacher.guidance.splitlines()
    changes += [{"teacher.guidance": "\n".join(lines[:i] + lines[i + 1 :])} for i in range(len(lines))]
    return [commission.current.with_changes(changes[i]) for i in commission.rng.permutation(len(changes))]
