"""Answers questions in processes on this machine."""

import os
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import redirect_stdout
from itertools import islice

from loky import ProcessPoolExecutor

from arm_harness.errors import Fault
from arm_harness.rollouts.calls import ATTEMPTS, answer

ORPHAN_CHECK_S = 0.5


class ThisProcess:
    workers = 1

    def answers(self, questions: Iterable[str]) -> Generator[tuple[int, str], None, None]:
        for index, question in enumerate(questions):
            with redirect_stdout(sys.stderr):
                line = answer(question)
            yield index, line

    def close(self) -> None:
        from arm_harness.rollouts.episodes import cool_down

        cool_down()


class Processes:
    """Workers start when first needed. One that dies is replaced, and its question is asked again.

    Each worker is an executor of its own, since a death breaks a whole executor and would cost the others'
    work. They are loky's, which unlike the standard library's do not import the caller's script again.
    """

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._scratch = tempfile.TemporaryDirectory(prefix="arm-harness-", ignore_cleanup_errors=True)
        self._idle: list[ProcessPoolExecutor] = []
        self._busy: dict[Future[str], tuple[ProcessPoolExecutor, int, str]] = {}

    def answers(self, questions: Iterable[str]) -> Generator[tuple[int, str], None, None]:
        waiting = enumerate(questions)
        deaths: Counter[int] = Counter()
        try:
            self._ask(islice(waiting, self.workers))
            while self._busy:
                future = wait(self._busy, return_when=FIRST_COMPLETED).done.pop()
                worker, index, question = self._busy.pop(future)
                if not isinstance(future.exception(), BrokenExecutor | SystemExit):
                    self._idle.append(worker)
                    self._ask(islice(waiting, 1))
                    yield index, future.result()
                    continue
                worker.shutdown()
                deaths[index] += 1
                if deaths[index] == ATTEMPTS:
                    raise Fault(f"a worker died {ATTEMPTS} times on one job") from future.exception()
                self._ask([(index, question)])
        finally:
            self._end_busy()

    def close(self) -> None:
        self._end_busy()
        while self._idle:
            self._idle.pop().shutdown(kill_workers=True)
        self._scratch.cleanup()

    def _ask(self, questions: Iterable[tuple[int, str]]) -> None:
        for index, question in questions:
            worker = self._idle.pop() if self._idle else self._new_worker()
            try:
                self._busy[worker.submit(answer, question)] = worker, index, question
            except BrokenExecutor:  # it died while idle
                self._ask([(index, question)])

    def _new_worker(self) -> ProcessPoolExecutor:
        environment = {
            "OPENBLAS_NUM_THREADS": os.environ.get("OPENBLAS_NUM_THREADS", "1"),
            "LOKY_MAX_MEMORY_LEAK_SIZE": "4e9",  # by default it takes warm simulators for a leak
            "TMPDIR": self._scratch.name,  # a killed worker cannot tidy up, so the pool does
        }
        return ProcessPoolExecutor(1, initializer=_prepare_worker, initargs=(os.getpid(),), env=environment)

    def _end_busy(self) -> None:
        while self._busy:
            _, (worker, _, _) = self._busy.popitem()
            worker.shutdown(kill_workers=True)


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
