"""The record of a search, which is every version kept, candidate tried and cost paid, and its folder."""

import fcntl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from pydantic import BaseModel

from arm_harness.errors import BadInput
from arm_harness.evolve.candidate import Candidate, as_yaml
from arm_harness.evolve.packets import Packet
from arm_harness.evolve.scoring import Spent
from arm_harness.settings.files import load_json
from arm_harness.util.files import write_whole

LINEAGE_VERSION = 1
MAX_LINEAGE_BYTES = 64_000_000
NO_PATCH = '"""No patch has proved itself. This one does nothing."""\n\nVERSION = 1\n'


class CandidateScore(BaseModel):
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
    def of(packets: Sequence[Packet]) -> "CandidateScore":
        steps = sum(each.steps for each in packets)
        hook_steps = sum(each.hook_steps for each in packets)
        return CandidateScore(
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
    validation: CandidateScore | None = None
    test: CandidateScore | None = None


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


class Folder:
    """The files under --out. Each is replaced whole, so a kill leaves the old one or the new one."""

    def __init__(self, path: Path) -> None:
        self.path, self.cache, self._lineage = path, path / "episodes.jsonl", path / "lineage.json"

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = (self.path / ".lock").open("w")
        except OSError as error:
            raise BadInput(f"cannot write under {self.path}: {error.strerror}") from error
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise BadInput(f"another evolve is running in {self.path}") from error
            yield

    def load(self) -> Lineage | None:
        if not self._lineage.exists():
            return None
        lineage = load_json(Lineage, self._lineage, LINEAGE_VERSION, MAX_LINEAGE_BYTES)
        if not {lineage.head, lineage.adopted} <= set(range(len(lineage.versions))):
            raise BadInput(f"{self._lineage} names a version that it does not hold; use another --out")
        return lineage

    def resume(self, fresh: Lineage) -> Lineage:
        lineage = self.load() or fresh
        if not lineage.is_same_search(fresh):
            raise BadInput(f"{self.path} holds a search with other settings or seeds; use another --out")
        lineage.release, lineage.identity = fresh.release, fresh.identity
        return lineage

    def adopt(self, version: int) -> Lineage:
        """A person's word: best.py holds this version, and the search goes on from it."""
        lineage = self.load()
        if lineage is None:
            raise BadInput(f"{self.path} holds no search")
        if not 0 <= version < len(lineage.versions):
            raise BadInput(f"{self.path} has versions 0 to {len(lineage.versions) - 1}, not {version}")
        lineage.head = lineage.adopted = version
        lineage.pending = None
        self.save(lineage)
        return lineage

    def save(self, lineage: Lineage) -> None:
        write_whole(self._lineage, lineage.model_dump_json(indent=1))
        adopted = lineage.versions[lineage.adopted].candidate
        ours = {each.candidate.patch or NO_PATCH for each in lineage.versions}
        self._publish("best.py", adopted.patch or NO_PATCH, ours)
        ours = {as_yaml(lineage.settings | each.candidate.changes) for each in lineage.versions}
        self._publish("best.yaml", as_yaml(lineage.settings | adopted.changes), ours)

    def _publish(self, name: str, text: str, ours: set[str]) -> None:
        """A file that somebody has edited is moved aside, not lost."""
        path = self.path / name
        if path.exists() and path.read_bytes() not in {each.encode() for each in ours}:
            spares = (path.with_stem(f"{path.stem}-edited-{number}") for number in range(1, 10**6))
            path.rename(next(each for each in spares if not each.exists()))
        write_whole(path, text)
