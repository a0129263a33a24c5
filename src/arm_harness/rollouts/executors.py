"""Where the pool's calls run: in loky's processes on this machine, or on a Ray cluster."""

import logging
import os
import shutil
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from typing import Any, TypeVar
from urllib.parse import urlsplit

from loky import ProcessPoolExecutor

from arm_harness.errors import BadInput, Fault, one_line
from arm_harness.util.extras import require_extra

ORPHAN_CHECK_S = 0.5
CONNECT_S = 5.0
LOOPBACK = ("localhost", "127.0.0.1", "::1")
T = TypeVar("T")


class Processes:
    """Unlike the standard library's workers, loky's do not import the caller's script again."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._scratch = tempfile.TemporaryDirectory(prefix="arm-harness-", ignore_cleanup_errors=True)
        self._executor: ProcessPoolExecutor | None = None

    def submit(self, function: Callable[[Any], T], argument: Any) -> Future[T]:
        environment = {
            "OPENBLAS_NUM_THREADS": os.environ.get("OPENBLAS_NUM_THREADS", "1"),
            "LOKY_MAX_MEMORY_LEAK_SIZE": "4e9",  # by default it takes warm simulators for a leak
            "TMPDIR": self._scratch.name,  # a killed worker cannot tidy up, so the pool does
        }
        self._executor = self._executor or ProcessPoolExecutor(
            self.workers, initializer=_prepare_worker, initargs=(os.getpid(),), env=environment
        )
        future: Future[T] = self._executor.submit(function, argument)
        return future

    def result(self, future: Future[T]) -> T:
        return future.result()

    def abandon(self) -> None:
        """End whatever is running or waiting. The next call starts new workers."""
        executor, self._executor = self._executor, None
        if executor:
            executor.shutdown(kill_workers=True)

    def close(self) -> None:
        self.abandon()
        self._scratch.cleanup()


class Cluster:
    """Each of its nodes has this package installed."""

    def __init__(self, address: str) -> None:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        if _reachable_host(address) in LOOPBACK:
            # Despite its name, this is what keeps Ray from listening on the machine's outer address.
            os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        require_extra("ray", "--ray")
        import ray

        self._ray: Any = ray
        try:
            ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise Fault(f"cannot join the Ray cluster at {address}: {one_line(error)}") from error
        self.workers = max(int(self._ray.cluster_resources().get("CPU", 0)), 1)
        self._tasks: dict[Future[Any], Any] = {}

    def submit(self, function: Callable[[Any], T], argument: Any) -> Future[T]:
        task = self._ray.remote(num_cpus=1, max_retries=0)(function).remote(argument)
        future: Future[T] = task.future()
        self._tasks[future] = task
        return future

    def result(self, future: Future[T]) -> T:
        """Raises here what was raised there."""
        del self._tasks[future]
        try:
            return future.result()
        except self._ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except self._ray.exceptions.RayError as error:
            raise BrokenExecutor(str(error)) from error

    def abandon(self) -> None:
        while self._tasks:
            self._ray.cancel(self._tasks.popitem()[1], force=True)

    def close(self) -> None:
        self._ray.shutdown()


def _prepare_worker(pool_pid: int) -> None:
    # In a process group of its own, so that Ctrl-C reaches only the pool, which then ends its workers.
    os.setpgrp()
    # Standard output belongs to the command's results.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    threading.Thread(target=_end_with_pool, args=(pool_pid,), daemon=True).start()


def _end_with_pool(pool_pid: int) -> None:
    while os.getppid() == pool_pid:
        time.sleep(ORPHAN_CHECK_S)
    shutil.rmtree(os.environ["TMPDIR"], ignore_errors=True)
    os._exit(0)


def _reachable_host(address: str) -> str:
    """Ray itself would retry a wrong address for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise BadInput(f"--ray needs the head node's HOST:PORT, such as localhost:6379, not {address[:80]!r}")
    try:
        socket.create_connection((host, port), CONNECT_S).close()
    except (OSError, UnicodeError) as error:
        raise Fault(f"no Ray cluster answers at {address}: {one_line(error)}") from error
    return host
