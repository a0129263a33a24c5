"""Whether a decision, a refit or the store grows between episode 100 and episode 1,000.

    python bench/growth.py [TASK [EARLY LATE]]

One store learns throughout. At each mark a copy is frozen and run on the same layouts, so that only the
experience differs. A refit is all that happens between episodes: loading the store and fitting the trees.
Decisions are timed on the wall clock, so use an idle machine.
"""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from arm_harness.arbiter.store import FILE_NAME
from arm_harness.harness.events import Decision
from arm_harness.run import run_episodes
from arm_harness.run.identity import Identity, files_of
from arm_harness.run.setup import Setup
from arm_harness.run.wiring import Arbiters
from arm_harness.settings.load import changed, load_settings
from arm_harness.views.tables import Table

FIRST_SEED = 1_000
PROBES = {"seed": 100, "episodes": 15, "frozen": True}
REPEATS = 3


def decision_times_ms(settings):
    events = []
    list(run_episodes(changed(settings, PROBES), [events.append]))
    return [1e3 * event.decide_s for event in events if isinstance(event, Decision)]


def refit_s(settings):
    setup = Setup.load(settings)
    key = Identity(setup).key(files_of(settings, setup.task.student))
    arbiter = Arbiters(settings, simulated=True).of(key, setup.generator.action_space)
    arbiter.begin()
    started_s = time.process_time()
    arbiter.begin()
    return time.process_time() - started_s


def figures(settings):
    # The same decisions recur in each repeat, and their least times leave out interruptions.
    times_ms = np.min([decision_times_ms(settings) for _ in range(REPEATS)], axis=0)
    return {
        "a decision at the median, ms": np.median(times_ms),
        "a decision at the 99th percentile, ms": np.percentile(times_ms, 99),
        "a refit, s": min(refit_s(settings) for _ in range(REPEATS)),
        "the store, kB": Path(settings.store, FILE_NAME).stat().st_size / 1e3,
    }


def main(task="lift", early="100", late="1000"):
    marks = (int(early), int(late))
    with tempfile.TemporaryDirectory() as folder:
        flags = {"task": task, "evidence.enabled": False, "store": f"{folder}/live"}
        settings = load_settings(flags=flags | {"seed": FIRST_SEED, "episodes": marks[-1]})
        for number, result in enumerate(run_episodes(settings), start=1):
            if result.error or result.change:
                print(f"episode {number}: {result.error or result.change}")
            if number in marks:
                shutil.copytree(settings.store, f"{folder}/{number}")
        first, last = (figures(changed(settings, {"store": f"{folder}/{mark}"})) for mark in marks)
    print(Table(task, [{"episode": marks[0], **first}, {"episode": marks[1], **last}]))


if __name__ == "__main__":
    main(*sys.argv[1:])
