"""The record of a search: every version kept, every candidate tried, and what it all cost."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any, Literal

from pydantic import BaseModel

from arm_harness.evolve.candidate import Candidate
from arm_harness.evolve.packets import Packet
from arm_harness.evolve.scoring import Spent

LINEAGE_VERSION = 1


class Score(BaseModel):
    """Of one batch. Calls and tokens are means an episode."""

    first_seed: int
    episodes: int
    solved: int
    irreversible: int
    calls: float
    tokens: float
    hook_share: float
    """Of executed steps, those in chunks that a hook rewrote or forced."""

    @staticmethod
    def of(packets: Sequence[Packet]) -> "Score":
        steps = sum(each.steps for each in packets)
        hook_steps = sum(each.hook_steps for each in packets)
        return Score(
            first_seed=min(each.seed for each in packets),
            episodes=len(packets),
            solved=sum(1 for each in packets if each.success),
            irreversible=sum(1 for each in packets if each.irreversible),
            calls=round(fmean(each.calls for each in packets), 3),
            tokens=round(fmean(each.tokens for each in packets), 1),
            hook_share=round(hook_steps / max(steps, 1), 3),
        )

    def __str__(self) -> str:
        cost = f", {self.calls:.1f} calls and {self.tokens:.0f} tokens each" if self.calls else ""
        return f"{self.solved} of {self.episodes} solved{cost}"


class Attempt(BaseModel):
    """Gains in mean reward over the parent. `training` is on as many seeds as the candidate lasted."""

    turn: int
    parent: int
    title: str
    problem: str = ""
    training: float = 0.0
    training_episodes: int = 0
    validation: float | None = None


class Version(BaseModel):
    id: int
    parent: int | None = None
    candidate: Candidate
    diff: str = ""
    gain: float = 0.0
    validation: Score | None = None
    test: Score | None = None


class Lineage(BaseModel):
    """The search goes on from `head`. `adopted` is what best.py holds, and lags behind for hardware."""

    version: Literal[1] = 1
    release: str = ""
    """Of arm-harness, which `identity` depends on. Release 0.1.0 left it out."""
    identity: str
    hardware: bool
    settings: dict[str, Any]
    """What the user set, so that best.yaml stands alone."""
    versions: list[Version]
    head: int = 0
    adopted: int = 0
    turns: int = 0
    pending: list[Candidate] | None = None
    """This turn's candidates, so that a resumed run does not pay for them again."""
    attempts: list[Attempt] = []
    rollouts: Spent = Spent()
    engineer: Spent = Spent()
    wall_s: float = 0.0

    def is_same_search(self, other: "Lineage") -> bool:
        """Another release has other defaults, so then only what the user chose can be compared."""
        if self.release == other.release:
            return self.identity == other.identity
        same_start = self.versions[0].candidate.patch == other.versions[0].candidate.patch
        return same_start and (self.settings, self.hardware) == (other.settings, other.hardware)

    def __str__(self) -> str:
        lines = []
        for each in self.versions:
            marks = [name for name in ("head", "adopted") if getattr(self, name) == each.id]
            origin = "the start" if each.parent is None else f"from {each.parent}, {each.candidate.title}"
            marked = f" ({','.join(marks)})" if marks else ""
            lines.append(f"version {each.id}{marked}: {origin}")
            scores = {"validation": each.validation, "test": each.test}
            lines += [f"  {name}: {score}" for name, score in scores.items() if score]
        rollouts, engineer = self.rollouts, self.engineer
        cost_usd = rollouts.cost_usd + engineer.cost_usd
        cost = f"${cost_usd:.2f}" if rollouts.priced and engineer.priced else "cost unknown"
        lines.append(
            f"cost: {len(self.attempts)} candidates, {rollouts.episodes} episodes, "
            f"{rollouts.calls} teacher calls, {engineer.calls} engineer calls, "
            f"{rollouts.tokens + engineer.tokens} tokens, {cost}, "
            f"{self.wall_s:.0f} s"
        )
        return "\n".join(lines)
