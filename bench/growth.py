"""Whether a decision, the store or the prompt grows between episode 100 and episode 1,000.

    python bench/growth.py [TASK [EARLY LATE]]

One store learns throughout. At each mark a copy is frozen and run on the same layouts, so that only
the experience differs. Decisions are timed on the wall clock: use an idle machine. Exits 1 when short.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from rich.progress import track

from arm_harness.app.run import run_episodes
from arm_harness.arbiter.store import FILE_NAME
from arm_harness.core.events import Answer, Decision
from arm_harness.settings.load import changed, load_settings

FIRST_SEED = 1_000
PROBES = {"seed": 100, "episodes": 40, "frozen": True}
REPEATS = 3
MOST_MS = 2.0
MOST_GROWTH = 1.1
"""More than this many times the early figure counts as growth."""


def probe(settings):
    """Each decision's time, and each request's tokens."""
    times_ms, tokens = [], []

    def listen(event):
        if isinstance(event, Decision):
            times_ms.append(1e3 * event.decide_s)
        elif isinstance(event, Answer):
            tokens.append(event.usage.tokens - event.usage.output)

    list(run_episodes(changed(settings, PROBES), [listen]))
    return times_ms, tokens


def measure(task, marks, folder):
    flags = {"task": task, "evidence.enabled": False, "store": str(folder / "live")}
    settings = load_settings(flags=flags | {"seed": FIRST_SEED, "episodes": marks[-1]})
    for number, result in enumerate(track(run_episodes(settings), "learning", marks[-1], transient=True), 1):
        if result.error:
            sys.exit(result.error)
        if number in marks:
            shutil.copytree(folder / "live", folder / str(number))
    probed = {mark: [] for mark in marks}
    for _ in range(REPEATS):
        for mark in marks:
            probed[mark].append(probe(changed(settings, {"store": str(folder / str(mark))})))
    return [
        {
            # The same decisions recur in each repeat, and their least times leave out interruptions.
            "decision p99, ms": np.percentile(np.min([times for times, _ in probed[mark]], axis=0), 99),
            "store, kB": (folder / str(mark) / FILE_NAME).stat().st_size / 1e3,
            "prompt, mean tokens": np.mean(probed[mark][0][1]),
        }
        for mark in marks
    ]


def main():
    task, marks = (*sys.argv[1:], "lift")[0], [int(each) for each in sys.argv[2:4]] or [100, 1000]
    with tempfile.TemporaryDirectory() as folder:
        early, late = measure(task, marks, Path(folder))
    print(f"| {task} | episode {marks[0]} | episode {marks[1]} | ratio | verdict |\n|---|---:|---:|---:|---|")
    short = False
    for name in early:
        growth = late[name] / early[name]
        met = growth <= MOST_GROWTH and not (name.endswith("ms") and max(early[name], late[name]) >= MOST_MS)
        short |= not met
        print(
            f"| {name} | {early[name]:.2f} | {late[name]:.2f} | {growth:.2f} | {'pass' if met else 'short'} |"
        )
    return int(short)


if __name__ == "__main__":
    sys.exit(main())
