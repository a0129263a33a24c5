"""What recording costs: CPU time and bytes for each chunk of `stack`, all reviewed or none."""

import os
import tempfile
import time
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from arm_harness.app.identity import experience_key
from arm_harness.app.recording import recording
from arm_harness.app.run import run_episodes
from arm_harness.app.setup import Setup
from arm_harness.core.events import Event
from arm_harness.settings.load import changed, load_settings

REPEATS = 7


def cost(setup: Setup, events: list[Event]) -> tuple[float, int]:
    started_s = time.process_time()
    with recording(setup, experience_key(setup), 0) as (folder, (record,)):
        for event in events:
            record(event)
    return time.process_time() - started_s, sum(path.stat().st_size for path in Path(folder).iterdir())


def main() -> None:
    for review in ("never", "always"):
        with tempfile.TemporaryDirectory() as folder:
            settings = load_settings(flags={"review": review, "episodes": 1, "store": folder, "out": folder})
            events: list[Event] = []
            (result,) = run_episodes(settings, [events.append])
            for markers in (True, False):
                setup = Setup.load(changed(settings, {"evidence.markers": markers}))
                cpu_s, size = min(cost(setup, events) for _ in range(REPEATS))
                per_chunk = f"{cpu_s / result.chunks * 1e3:.1f} ms, {size / result.chunks / 1e3:.0f} kB"
                print(f"review {review}, markers {markers}: {per_chunk} a chunk, over {result.chunks} chunks")


if __name__ == "__main__":
    main()
