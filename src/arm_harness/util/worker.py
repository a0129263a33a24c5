"""Runs a user's code where it cannot hang the harness."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeAlias, TypeVar
from weakref import finalize

T = TypeVar("T")
_Jobs: TypeAlias = SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]


class Worker:
    """One job at a time, on one thread. Unlike an executor's, a stuck thread does not keep Python alive."""

    def __init__(self, name: str) -> None:
        self._jobs: _Jobs = SimpleQueue()
        threading.Thread(target=_work, args=(self._jobs,), name=name, daemon=True).start()
        finalize(self, self._jobs.put, None)

    def submit(self, job: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._jobs.put((future, job))
        return future


def _work(jobs: _Jobs) -> None:
    for future, job in iter(jobs.get, None):
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(job())
            except SystemExit as error:
                # Raised again in the caller's thread, it would end the run as if all were well.
                future.set_exception(RuntimeError(f"it called sys.exit({error.code!r})"))
            except BaseException as error:
                future.set_exception(error)
        del future, job
