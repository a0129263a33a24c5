"""Standard output holds results, and everything else goes to standard error."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TextIO

STDOUT, STDERR = 1, 2


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


@contextmanager
def results_only() -> Iterator[TextIO]:
    """The stream for results. Meanwhile, whatever a plug-in or a library prints goes to standard error."""
    results: TextIO = sys.stdout
    is_descriptor = results is sys.__stdout__
    results.flush()
    with redirect_stdout(sys.stderr):
        if not is_descriptor:
            yield results
            return
        # Compiled code and child processes write to the descriptor itself.
        with os.fdopen(os.dup(STDOUT), "w") as duplicate:
            os.dup2(STDERR, STDOUT)
            try:
                yield duplicate
            finally:
                results.flush()
                os.dup2(duplicate.fileno(), STDOUT)
