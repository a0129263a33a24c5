"""A run's money. The most that a call can cost is set aside before it is made, so no call passes the limit.

The account is a row in SQLite, which threads and processes share and which outlives a crash.
"""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from arm_harness.errors import BadInput, BudgetSpent, Stopped, one_line

VERSION = 1
LOCK_WAIT_S = 30.0
POLL_S = 0.05
ATTEMPTS_SET_ASIDE = 2
"""Most attempts cost a small part of their worst case, so this leaves room for several."""
_TABLES = f"""
BEGIN IMMEDIATE;
PRAGMA user_version = {VERSION};
CREATE TABLE IF NOT EXISTS money (id INTEGER PRIMARY KEY, spent_usd REAL, open_usd REAL, had_limit INTEGER);
CREATE TABLE IF NOT EXISTS episodes (task TEXT, result TEXT);
INSERT OR IGNORE INTO money VALUES (0, 0, 0, 0);
COMMIT;
"""


class RunFile:
    """Made when it is first used. With no path it is in memory, for this process alone."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self._database: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    @property
    def is_begun(self) -> bool:
        return self._database is not None or bool(self.path and self.path.exists())

    @contextmanager
    def changing(self, *, durably: bool = False) -> Iterator[sqlite3.Connection]:
        """Every change survives a kill. One made `durably` also survives a power cut."""
        try:
            with self._lock:
                database = self._database = self._database or self._open()
                database.execute(f"PRAGMA synchronous = {'FULL' if durably else 'OFF'}")
                with database:
                    database.execute("BEGIN IMMEDIATE")
                    yield database
        except (OSError, sqlite3.Error) as error:
            raise Stopped(f"cannot keep the run's account in {self.path}: {one_line(error)}") from error

    def _open(self) -> sqlite3.Connection:
        if self.path:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(self.path or ":memory:", LOCK_WAIT_S, check_same_thread=False)
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise BadInput(f"{self.path} has format {version}, newer than this release's {VERSION}")
        database.executescript(_TABLES)
        return database


class Budget:
    """With no `limit_usd`, it only counts. What is set aside counts as spent until its call has ended."""

    def __init__(self, limit_usd: float | None = None, file: RunFile | None = None) -> None:
        self.limit_usd, self._file = limit_usd, file or RunFile()
        self._refused_usd = self._dearest_usd = 0.0

    @property
    def spent_usd(self) -> float:
        if not self._file.is_begun:
            return 0.0
        with self._file.changing() as database:
            return _account(database)[0]

    def take_over(self) -> None:
        """From a run that has ended. The calls that it left open may have been billed, and stay spent."""
        with self._file.changing() as database:
            if self.limit_usd is None and database.execute("SELECT had_limit FROM money").fetchone()[0]:
                raise BadInput("the run to resume had a budget; give --budget again, for the whole run")
            database.execute("UPDATE money SET open_usd = 0")

    def check(self) -> None:
        """Once a call has been refused, no episode begins until there is money for such a call again."""
        if self._refused_usd and self.limit_usd is not None:
            with self._file.changing() as database:
                spent_usd, open_usd = _account(database)
            if self.limit_usd - spent_usd + open_usd < self._refused_usd:
                raise self._refusal(self.limit_usd - spent_usd, self._refused_usd)

    def set_aside(self, attempt_usd: float, *, own_usd: float, patience_s: float) -> float:
        """What a call may spend, whose one attempt costs at most `attempt_usd`. Raises BudgetSpent.

        It waits while other episodes' calls hold money that may come back. `own_usd` is the caller's part.
        """
        assert self.limit_usd is not None
        attempt_usd, seen_usd, deadline_s = max(attempt_usd, self._dearest_usd), None, 0.0
        while True:
            with self._file.changing(durably=True) as database:
                spent_usd, open_usd = _account(database)
                left_usd = self.limit_usd - spent_usd
                if left_usd >= attempt_usd:
                    usd = min(left_usd, ATTEMPTS_SET_ASIDE * attempt_usd)
                    database.execute(
                        "UPDATE money SET spent_usd = ?, open_usd = ?, had_limit = 1",
                        (spent_usd + usd, open_usd + usd),
                    )
                    return usd
            if spent_usd != seen_usd:
                seen_usd, deadline_s = spent_usd, time.monotonic() + patience_s
            if left_usd + open_usd - own_usd < attempt_usd or time.monotonic() > deadline_s:
                raise self._refusal(left_usd, attempt_usd)
            time.sleep(POLL_S)

    def settle(self, set_aside_usd: float, cost_usd: float) -> None:
        if cost_usd > set_aside_usd:  # A user's own teacher has billed more than its price allows.
            self._dearest_usd = max(self._dearest_usd, cost_usd)
        if set_aside_usd or cost_usd:
            with self._file.changing(durably=bool(set_aside_usd)) as database:
                database.execute(
                    "UPDATE money SET spent_usd = spent_usd - ? + ?, open_usd = max(open_usd - ?, 0)",
                    (set_aside_usd, cost_usd, set_aside_usd),
                )

    def _refusal(self, left_usd: float, attempt_usd: float) -> BudgetSpent:
        self._refused_usd = attempt_usd
        return BudgetSpent(
            f"the budget of ${self.limit_usd:g} is spent: ${max(left_usd, 0):.3f} is left, and a call could "
            f"cost ${attempt_usd:.3f}; to go on, repeat the command with --resume and a larger --budget"
        )


def _account(database: sqlite3.Connection) -> tuple[float, float]:
    spent_usd, open_usd = database.execute("SELECT spent_usd, open_usd FROM money").fetchone()
    return spent_usd, open_usd
