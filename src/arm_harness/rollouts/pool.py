"""The pool. A job's results depend on the job alone, and not on where or after what it runs."""

import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, as_completed
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, TypeVar

import loky

from arm_harness.errors import BadInput, Fault, one_line
from arm_harness.rollouts.episodes import cool_down, run_packed
from arm_harness.rollouts.executors import Cluster, Processes
from arm_harness.rollouts.job import Batch, Job, Packed, pack

ATTEMPTS = 3
"""After this many deaths with no job finished between them, a job is taken to be the cause."""
T = TypeVar("T")


class Pool:
    """One process a core by default, this very process for `workers=1`, or the Ray cluster at `ray`.

    Use it in a `with`, from one thread, for one call at a time.
    """

    def __init__(self, workers: int | None = None, ray: str | None = None) -> None:
        count = workers or loky.cpu_count()
        self._elsewhere = Cluster(ray) if ray else Processes(count) if count > 1 else None
        self.workers = self._elsewhere.workers if self._elsewhere else 1
        self._scratch: TemporaryDirectory[str] | None = None

    def run(self, jobs: Iterable[Job]) -> list[Batch]:
        """In the order of the jobs."""
        return self.map(run_packed, map(self._pack, jobs))

    def as_finished(self, jobs: Iterable[Job]) -> Iterator[tuple[int, Batch]]:
        """Each job's index and batch, as they finish."""
        return self._values(run_packed, map(self._pack, jobs))

    def map(self, function: Callable[[Any], T], arguments: Iterable[Any]) -> list[T]:
        """Call a module's function with each argument, on the workers."""
        values = dict(self._values(function, arguments))
        return [values[index] for index in range(len(values))]

    def close(self) -> None:
        if self._elsewhere:
            self._elsewhere.close()
        if self._scratch:
            self._scratch.cleanup()
        cool_down()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _pack(self, job: Job) -> Packed:
        """A budget holds for all of a pool's jobs together."""
        if job.settings.budget is None:
            return pack(job)
        if isinstance(self._elsewhere, Cluster):
            raise BadInput("a budget cannot be kept across the hosts of a Ray cluster; use --workers")
        self._scratch = self._scratch or TemporaryDirectory(prefix="arm-harness-")
        return replace(pack(job), account=Path(self._scratch.name, "account.sqlite3"))

    def _values(self, function: Callable[[Any], T], arguments: Iterable[Any]) -> Iterator[tuple[int, T]]:
        elsewhere = self._elsewhere
        if elsewhere is None:
            for index, argument in enumerate(arguments):
                with redirect_stdout(sys.stderr):
                    value = function(argument)
                yield index, value
            return
        left, deaths = dict(enumerate(arguments)), 0
        while left:
            try:
                futures = {elsewhere.submit(function, argument): index for index, argument in left.items()}
                for future in as_completed(futures):
                    yield futures[future], elsewhere.result(future)
                    del left[futures[future]]
                    deaths = 0
            except BrokenExecutor as error:
                deaths += 1
                if deaths == ATTEMPTS:
                    raise Fault(
                        f"a worker died {ATTEMPTS} times on one job: {one_line(error, 200)}"
                    ) from error
            finally:
                if left:
                    elsewhere.abandon()
