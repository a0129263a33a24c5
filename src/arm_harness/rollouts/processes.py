"""Answers questions in processes on this machine."""

import os
import selectors
import subprocess
import sys
from collections import Counter
from collections.abc import Generator, Iterable
from contextlib import suppress

from arm_harness.core.errors import Fault
from arm_harness.rollouts.calls import ATTEMPTS, answer

EXIT_WAIT_S = 3.0


class ThisProcess:
    workers = 1

    def answers(self, questions: Iterable[str]) -> Generator[tuple[int, str], None, None]:
        yield from enumerate(map(answer, questions))

    def close(self) -> None:
        from arm_harness.rollouts.episodes import cool_down

        cool_down()


class _Worker:
    def __init__(self) -> None:
        environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        # In a process group of its own, so that Ctrl-C reaches only the pool, which then ends its workers.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "arm_harness.rollouts.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment,
            process_group=0,
        )
        assert self.process.stdin and self.process.stdout
        self._input, self.output = self.process.stdin, self.process.stdout

    def ask(self, question: str) -> None:
        # A dead worker is noticed at the end of its output.
        with suppress(BrokenPipeError):
            print(question, file=self._input, flush=True)

    def end(self) -> None:
        self.process.terminate()
        try:
            self.process.wait(EXIT_WAIT_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.output.close()
        with suppress(BrokenPipeError):
            self._input.close()


class Processes:
    """Workers start when first needed. One that dies is replaced, and its question is asked again."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._idle: list[_Worker] = []
        self._busy: dict[_Worker, tuple[int, str]] = {}

    def answers(self, questions: Iterable[str]) -> Generator[tuple[int, str], None, None]:
        waiting, deaths = enumerate(questions), Counter[int]()
        try:
            self._fill(waiting)
            while self._busy:
                worker = self._next_ready()
                line = worker.output.readline()
                index, question = self._busy.pop(worker)
                if line.endswith("\n"):
                    self._idle.append(worker)
                    self._fill(waiting)
                    yield index, line
                    continue
                worker.end()
                deaths[index] += 1
                if deaths[index] == ATTEMPTS:
                    status = worker.process.returncode
                    raise Fault(f"a worker died {ATTEMPTS} times on one job, last with status {status}")
                self._fill([(index, question)])
        finally:
            # Their answers would be taken for those of the next questions.
            while self._busy:
                self._busy.popitem()[0].end()

    def close(self) -> None:
        for worker in [*self._idle, *self._busy]:
            worker.end()
        self._idle, self._busy = [], {}

    def _fill(self, waiting: Iterable[tuple[int, str]]) -> None:
        for index, question in waiting:
            worker = self._idle.pop() if self._idle else _Worker()
            self._busy[worker] = index, question
            worker.ask(question)
            if len(self._busy) >= self.workers:
                return

    def _next_ready(self) -> _Worker:
        with selectors.DefaultSelector() as selector:
            for worker in self._busy:
                selector.register(worker.output, selectors.EVENT_READ, worker)
            ready: _Worker = selector.select()[0][0].data
            return ready
