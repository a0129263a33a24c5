"""The experience store: one SQLite file, one row for each setup, one transaction an episode."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from arm_harness.arbiter.experience import Experience
from arm_harness.arbiter.stored import dump_experience, parse_experience
from arm_harness.errors import BadInput, one_line

STORE_VERSION = 4
APPLICATION_ID = 0x41524D48
FILE_NAME = "experience.sqlite3"
LOCK_WAIT_S = 30.0


class Store:
    """A key is text that names a setup. Runs may share a store: each change rereads under a write lock."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        if folder.exists() and not folder.is_dir():
            raise BadInput(f"the store {folder} is a file; give a folder")
        with self._reading() as database:
            health = database.execute("PRAGMA quick_check(1)").fetchone()[0] if database else "ok"
        if health != "ok":
            raise self._damaged(health)

    def keys(self) -> list[str]:
        with self._reading() as database:
            return (
                [row[0] for row in database.execute("SELECT key FROM experience ORDER BY key")]
                if database
                else []
            )

    def check_writable(self) -> None:
        """Refuses now, before anything moves, a store that could not take the episode's lessons."""
        existing = next(path for path in (self.path, *self.path.absolute().parents) if path.exists())
        if existing != self.path and not existing.is_dir():
            raise BadInput(f"cannot make the store {self.path.parent}: {existing} is a file")
        if not os.access(existing, os.W_OK):
            raise BadInput(f"cannot write the store {self.path.parent}: {existing} is read-only")

    def load(self, key: str, former_keys: Sequence[str] = ()) -> Experience:
        """`former_keys` are what earlier releases called this setup. One serves while `key` has no row."""
        with self._reading() as database:
            if database is None:
                return Experience()
            found = (self._load(database, each) for each in (key, *former_keys))
            return next(filter(None, found), Experience())

    def change(
        self, key: str, change: Callable[[Experience], Experience | None], former_keys: Sequence[str] = ()
    ) -> None:
        """`change` edits the stored experience in place, or returns another to replace it."""
        with self._writing() as database:
            for former_key in former_keys:
                database.execute("UPDATE OR IGNORE experience SET key = ? WHERE key = ?", (key, former_key))
            experience = self._load(database, key) or Experience()
            text = dump_experience(change(experience) or experience)
            database.execute("INSERT OR REPLACE INTO experience VALUES (?, ?)", (key, text))

    def remove(self, key: str) -> None:
        with self._writing() as database:
            database.execute("DELETE FROM experience WHERE key = ?", (key,))

    def _load(self, database: sqlite3.Connection, key: str) -> Experience | None:
        row = database.execute("SELECT body FROM experience WHERE key = ?", (key,)).fetchone()
        try:
            return parse_experience(row[0]) if row else None
        except ValueError as error:
            raise self._damaged(error) from error

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection | None]:
        """None where nothing has been stored yet."""
        if not self.path.exists():
            yield None
            return
        with self._connected() as database:
            database.execute("BEGIN")
            yield database if self._is_ours(database) else None

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"cannot make the store {self.path.parent}: {error.strerror}") from error
        with self._connected() as database:
            database.execute("BEGIN IMMEDIATE")
            if not self._is_ours(database):
                database.execute("CREATE TABLE experience (key TEXT PRIMARY KEY, body TEXT NOT NULL)")
                database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            database.execute(f"PRAGMA user_version = {STORE_VERSION}")
            yield database
            database.execute("COMMIT")

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=LOCK_WAIT_S, isolation_level=None)) as database:
                yield database
        except sqlite3.OperationalError as error:
            raise BadInput(f"cannot use the store {self.path}: {one_line(error)}") from error
        except sqlite3.DatabaseError as error:
            raise self._damaged(error) from error

    def _is_ours(self, database: sqlite3.Connection) -> bool:
        """False for an empty file, which a kill before the first commit leaves."""
        application, version = (
            database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
        )
        if not application and not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return False
        if application != APPLICATION_ID:
            raise BadInput(f"{self.path} is some other program's database; it was left untouched")
        if version > STORE_VERSION:
            raise BadInput(
                f"the store {self.path} has format {version}, newer than this release's {STORE_VERSION}; "
                "it was left untouched"
            )
        return True

    def _damaged(self, cause: BaseException | str) -> BadInput:
        return BadInput(f"the store {self.path} is damaged ({one_line(cause, 100)}); it was left untouched")
