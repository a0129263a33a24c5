"""Starts one of the programs in `guests/` with another Python, and calls its methods."""

import multiprocessing
import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from arm_harness import guests
from arm_harness.errors import ArmFault, BadInput, Fault, one_line
from arm_harness.guests.harness_wire import decode, encode

START_TIMEOUT_S = 600.0
"""For a guest's first call, during which it imports its libraries and may download a model."""
EXIT_S = 2.0
LOG_TAIL_BYTES = 2000


class Guest:
    """Call it from one thread at a time. It ends when it is closed, and when this process ends in any way.

    `title` names it in messages, and `setting` is the one that chooses its Python. Every failure is `fault`,
    or BadInput where the guest says that the request can never work.
    """

    def __init__(
        self,
        program: str,
        python: str,
        *,
        title: str,
        setting: str,
        fault: type[Fault] = ArmFault,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self._title, self._setting, self._python, self._fault = title, setting, python, fault
        self._answered = False
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (`close` closes it)
        self._connection, theirs = multiprocessing.Pipe()
        script = Path(guests.__file__).with_name(f"{program}.py")
        try:
            with theirs:
                self._process = subprocess.Popen(
                    [python, str(script), str(theirs.fileno())],
                    stdin=subprocess.DEVNULL,
                    stdout=self._log,
                    stderr=self._log,
                    pass_fds=[theirs.fileno()],
                    env={**(variables or {}), **os.environ},
                    process_group=0,  # Ctrl-C is for us, and we then close the guest.
                )
        except OSError as error:
            self._log.close()
            self._connection.close()
            raise BadInput(f"{setting}: cannot run {python}: {error.strerror}") from error

    def call(self, method: str, timeout_s: float, /, **arguments: Any) -> Any:
        try:
            self._connection.send_bytes(encode([method, arguments]))
            if not self._connection.poll(timeout_s):
                # Its late answer would pass for the next call's.
                self._process.kill()
                self._connection.close()
                raise self._fault(f"{self._title} did not answer within {timeout_s:g} s")
            answer = decode(self._connection.recv_bytes())
        except (EOFError, OSError) as error:
            if not self._answered:
                cause = f"{self._python} cannot run {self._title}: {self._last_words()}"
                raise BadInput(f"{self._setting}: {cause}") from error
            raise self._fault(f"{self._title} has ended: {self._last_words()}") from error
        self._answered = True
        if "value" in answer:
            return answer["value"]
        if answer["bad_input"]:
            raise BadInput(one_line(answer["error"]))
        raise self._fault(f"{self._title} failed: {one_line(answer['error'])}")

    def close(self) -> None:
        self._connection.close()
        self._wait()
        self._log.close()

    def _wait(self) -> None:
        try:
            self._process.wait(EXIT_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _last_words(self) -> str:
        self._wait()
        if self._process.returncode < 0:
            return f"killed by signal {-self._process.returncode}"
        size = self._log.seek(0, os.SEEK_END)
        self._log.seek(max(0, size - LOG_TAIL_BYTES))
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        return one_line(lines[-1]) if lines else f"exit status {self._process.returncode}"
