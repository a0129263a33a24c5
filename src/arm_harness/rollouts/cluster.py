"""Answers questions on a Ray cluster, each of whose nodes has this package installed."""

import logging
import os
import socket
from collections.abc import Generator, Iterable
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from arm_harness.errors import BadInput, Fault, one_line
from arm_harness.rollouts.calls import ATTEMPTS, answer

CONNECT_S = 5.0
LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Cluster:
    """Ray asks a question again, elsewhere, when its worker or its node dies."""

    def __init__(self, address: str) -> None:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        if _reachable_host(address) in LOOPBACK:
            # Despite its name, this is what keeps Ray from listening on the machine's outer address.
            os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        try:
            import ray
        except ImportError as error:
            raise BadInput("--ray needs Ray; install this package with its [ray] extra") from error
        self._ray: Any = ray
        try:
            ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise Fault(f"cannot join the Ray cluster at {address}: {one_line(error)}") from error
        self.workers = max(int(self._ray.cluster_resources().get("CPU", 0)), 1)
        self._answer = self._ray.remote(num_cpus=1, max_retries=ATTEMPTS - 1)(answer)

    def answers(self, questions: Iterable[str]) -> Generator[tuple[int, str], None, None]:
        ray, waiting = self._ray, enumerate(questions)
        running: dict[Any, int] = {}
        try:
            while True:
                for index, question in islice(waiting, 2 * self.workers - len(running)):
                    running[self._answer.remote(question)] = index
                if not running:
                    return
                for done in ray.wait(list(running))[0]:
                    yield running.pop(done), ray.get(done)
        except ray.exceptions.RayError as error:
            raise Fault(f"the Ray cluster lost a job: {one_line(error)}") from error
        finally:
            for each in running:
                ray.cancel(each, force=True)

    def close(self) -> None:
        self._ray.shutdown()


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
