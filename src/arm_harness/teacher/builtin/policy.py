"""A learned chooser of workspace operations, and its file."""

from pathlib import Path
from typing import get_args

import numpy as np
from pydantic import Field

from arm_harness.errors import BadInput
from arm_harness.settings.files import Section, load_json
from arm_harness.teacher.builtin.memory import Chooser, Move, Situation, by_rule
from arm_harness.util.files import write_whole
from arm_harness.util.grpo import SampledChoice, Softmax

POLICY_VERSION = 1
MOVES: tuple[Move, ...] = get_args(Move)
SIGNS = tuple(name for name in Situation.__dataclass_fields__ if name != "offered")
FEATURES = ("always", *SIGNS)


class PolicyFile(Section):
    version: int = Field(ge=1, le=POLICY_VERSION)
    weights: dict[str, dict[Move, float]]


class WorkspacePolicy:
    """Logits that are linear in the situation's signs. As a Chooser, it takes the likeliest move."""

    def __init__(self, softmax: Softmax | None = None) -> None:
        self.softmax = softmax or Softmax(np.zeros((len(FEATURES), len(MOVES))))

    def __call__(self, situation: Situation) -> Move:
        return MOVES[self.choose(situation, None).action]

    def choose(self, situation: Situation, rng: np.random.Generator | None) -> SampledChoice:
        blank = as_choice(situation, "act")
        return self.softmax.choose(blank.features, blank.allowed, rng)

    def save(self, path: Path) -> None:
        rows = zip(FEATURES, self.softmax.weights.tolist(), strict=True)
        weights = {name: dict(zip(MOVES, row, strict=True)) for name, row in rows}
        text = PolicyFile(version=POLICY_VERSION, weights=weights).model_dump_json(indent=1)
        write_whole(path, text + "\n")

    @staticmethod
    def load(path: Path) -> "WorkspacePolicy":
        weights = load_json(PolicyFile, path, POLICY_VERSION).weights
        if set(weights) != set(FEATURES) or any(len(row) != len(MOVES) for row in weights.values()):
            raise BadInput(
                f"{path} needs a weight for each of {', '.join(MOVES)} under {', '.join(FEATURES)}"
            )
        return WorkspacePolicy(
            Softmax(np.array([[weights[name][move] for move in MOVES] for name in FEATURES]))
        )


def load_chooser(file: str) -> Chooser:
    return WorkspacePolicy.load(Path(file)) if file else by_rule


def as_choice(situation: Situation, move: Move) -> SampledChoice:
    features = np.array([1.0, *(1.0 if getattr(situation, sign) else -1.0 for sign in SIGNS)])
    allowed = np.array([each == "act" or each in situation.offered for each in MOVES])
    return SampledChoice(features, allowed, MOVES.index(move))
