"""What recording costs a chunk, in CPU time and bytes: for `stack`, and for a foreign world's photographs."""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from matplotlib.cbook import get_sample_data
from PIL import Image

from arm_harness.control.chunk import Chunk, Receipt, Setpoint
from arm_harness.harness.events import Command, Decision, Event, Proposal
from arm_harness.observation import CameraImage, Observation
from arm_harness.run import run_episodes
from arm_harness.run.identity import experience_key
from arm_harness.run.recording import recording
from arm_harness.run.setup import AnySetup, ForeignSetup, Setup
from arm_harness.settings.load import changed, load_settings
from arm_harness.student.space import ForeignSpace

REPEATS = 5
FOREIGN_CHUNKS = 50


def print_cost(name: str, setup: AnySetup, events: list[Event]) -> None:
    chunks = len([event for event in events if isinstance(event, Command)])
    key, times_s = experience_key(setup), []
    for _ in range(REPEATS):
        started_s = time.process_time()
        with recording(setup, key, seed=0) as (folder, (record,)):
            for event in events:
                record(event)
        times_s.append(time.process_time() - started_s)
    size = sum(path.stat().st_size for path in Path(folder).iterdir())
    cost = f"{min(times_s) / chunks * 1e3:.1f} ms and {size / chunks / 1e3:.0f} kB"
    print(f"{name}: {cost} a chunk, over {chunks} chunks")


def released_foreign_chunks() -> Iterator[Event]:
    """As a LIBERO client would cause them: two 224 px pictures, 8 state values and 10 rows of 7."""
    photograph = np.asarray(Image.open(get_sample_data("grace_hopper.jpg")).resize((224, 224)))
    images = (
        CameraImage.uncalibrated("image", photograph),
        CameraImage.uncalibrated("wrist", photograph[::-1, ::-1].copy()),
    )
    rng = np.random.default_rng(0)
    for number in range(1, FOREIGN_CHUNKS + 1):
        tick = 10 * number
        chunk = Chunk(rng.normal(size=(10, 7))).issued(number, "student", number, tick)
        yield Observation(id=number, tick=tick, stamp_ns=0, arms=(), images=images, state=rng.normal(size=8))
        yield Proposal(chunk)
        yield Decision(
            number, "release", reasons=(), stage="", trust=0.9, gap=8, would_skip=True, decide_s=0.0
        )
        yield Command(chunk, "released")
        yield Receipt(number, 10, Setpoint(tick + 10))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for review in ("never", "always"):
            settings = load_settings(flags={"review": review, "episodes": 1, "store": folder, "out": folder})
            events: list[Event] = []
            list(run_episodes(settings, [events.append]))
            for markers in (True, False):
                setup = Setup.load(changed(settings, {"evidence.markers": markers}))
                print_cost(f"stack, review {review}, markers {markers}", setup, events)
        names = {"world": "foreign", "student": "any", "teacher": "any"}
        foreign = ForeignSetup(settings, setup.task, generator=ForeignSpace(), **names)
        print_cost("two photographs, released", foreign, list(released_foreign_chunks()))


if __name__ == "__main__":
    main()
