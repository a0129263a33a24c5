"""The files under --out. Each is replaced whole, so a kill leaves the old one or the new one."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from arm_harness.errors import BadInput
from arm_harness.evolve.candidate import as_yaml
from arm_harness.evolve.lineage import LINEAGE_VERSION, Lineage
from arm_harness.settings.files import load_json
from arm_harness.util.files import write_whole

MAX_LINEAGE_BYTES = 64_000_000
NO_PATCH = '"""No patch has proved itself. This one does nothing."""\n\nVERSION = 1\n'


class Folder:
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
