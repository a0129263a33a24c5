"""The pool. A job's results depend on the job alone, and not on where or after what it runs."""

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from typing import Any, Protocol, Self

from arm_harness.rollouts.calls import question, value_of
from arm_harness.rollouts.cluster import Cluster
from arm_harness.rollouts.job import Batch, Job, pack, unpack
from arm_harness.rollouts.processes import Processes, ThisProcess

RUN_JOB = "arm_harness.rollouts.episodes:run_packed"


class Backend(Protocol):
    workers: int

    def answers(self, questions: Iterable[str]) -> Generator[tuple[int, str], None, None]:
        """Each question's index and answer, as they finish."""

    def close(self) -> None: ...


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Pool:
    """One process a core by default, this very process for `workers=1`, or the Ray cluster at `ray`.

    Use it in a `with`, from one thread, for one call at a time.
    """

    def __init__(self, workers: int | None = None, ray: str | None = None) -> None:
        count = workers or usable_cores()
        self._backend: Backend = Cluster(ray) if ray else Processes(count) if count > 1 else ThisProcess()
        self.workers = self._backend.workers

    def run(self, jobs: Iterable[Job]) -> list[Batch]:
        """In the order of the jobs."""
        return [unpack(each) for each in self.map(RUN_JOB, map(pack, jobs))]

    def as_finished(self, jobs: Iterable[Job]) -> Iterator[tuple[int, Batch]]:
        """Each job's index and batch, as they finish."""
        for index, value in self._values(RUN_JOB, map(pack, jobs)):
            yield index, unpack(value)

    def map(self, function: str, arguments: Iterable[Any]) -> list[Any]:
        """Call `module:name` with each argument. Arguments and results are JSON values."""
        values = dict(self._values(function, arguments))
        return [values[index] for index in range(len(values))]

    def close(self) -> None:
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _values(self, function: str, arguments: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        with closing(self._backend.answers(question(function, each) for each in arguments)) as answers:
            for index, line in answers:
                yield index, value_of(line)
