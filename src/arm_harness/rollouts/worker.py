"""A local worker process: questions on standard input, answers on standard output."""

import os
import queue
import signal
import sys
import threading

from arm_harness.rollouts.calls import answer

UNWIND_S = 1.0


def main() -> None:
    # Whatever a job prints must not end up among the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    questions: queue.SimpleQueue[str] = queue.SimpleQueue()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        threading.Thread(target=_listen, args=(questions,), daemon=True).start()
        while True:
            print(answer(questions.get()), file=answers, flush=True)
    except (SystemExit, BrokenPipeError):
        os._exit(0)


def _listen(questions: "queue.SimpleQueue[str]") -> None:
    """The input closes when the pool does, or when its process dies in any way. Then this one ends."""
    for line in sys.stdin:
        if line.endswith("\n"):
            questions.put(line)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    threading.Event().wait(UNWIND_S)
    os._exit(0)


if __name__ == "__main__":
    main()
