"""Makes the README's opening animation from three real episodes of `stack`, all on one layout.

The layout is the first from seed 100 on which the student alone fails and the teacher rescues it. So it
shows what the harness does, and says nothing of how often.

Usage: python bench/opening.py docs/images/opening.gif
"""

import itertools
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from arm_harness.evidence.reader import Recording
from arm_harness.harness.events import Result
from arm_harness.observation import Pixels
from arm_harness.replay.video import play
from arm_harness.run import run_episodes
from arm_harness.settings.load import load_settings
from arm_harness.views.terms import KINDS
from arm_harness.views.video import APPROVAL_S, REFUSAL_S

LEARNING_EPISODES = 20
FRAMES_AN_EPISODE, FRAME_MS = 50, 90
SIZE_PX = (540, 456)
MAX_BYTES = 2_000_000


def run(folder: Path, **flags: object) -> Result:
    places = {"store": str(folder / "store"), "out": str(folder / "episodes")}
    *_, last = run_episodes(load_settings(flags={"task": "stack", "episodes": 1} | places | flags))
    return last


def three_episodes(folder: Path) -> dict[str, Result]:
    for seed in itertools.count(100):
        alone = run(folder, seed=seed, review="never", frozen=True)
        if alone.success or alone.chunks < 20:  # A student that quits at once leaves nothing to see.
            continue
        reviewed = run(folder, seed=seed, review="always", frozen=True)
        if reviewed.success:
            break
    run(folder, seed=0, episodes=LEARNING_EPISODES, **{"evidence.enabled": False})
    return {
        "1. The student alone": alone,
        "2. A teacher reviews every chunk": reviewed,
        f"3. After learning on {LEARNING_EPISODES} other layouts": run(folder, seed=seed, frozen=True),
    }


def write_gif(frames: list[Image.Image], durations_ms: list[int], out: Path) -> None:
    """One palette for all frames, so that what stands still is stored once. It holds each kind's colour."""
    sample = Image.fromarray(np.vstack([np.asarray(frame) for frame in frames[::10]]))
    scene = sample.quantize(72, Image.Quantize.MAXCOVERAGE, kmeans=1).getpalette() or []
    palette = Image.new("P", (1, 1))
    palette.putpalette(scene[: 3 * 72] + [part for kind in KINDS.values() for part in kind.colour])
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(out, save_all=True, append_images=rest, duration=durations_ms, loop=0, optimize=True)


def main(out: Path) -> None:
    frames: list[Image.Image] = []
    durations_ms: list[int] = []

    def screen(rgb: Pixels, seconds: float) -> None:
        if seconds > APPROVAL_S:
            frames.append(Image.fromarray(rgb).resize(SIZE_PX, Image.Resampling.BOX))
            durations_ms.append(round(700 * seconds) if seconds >= REFUSAL_S else FRAME_MS)

    with tempfile.TemporaryDirectory() as folder:
        for heading, result in three_episodes(Path(folder)).items():
            print(
                f"{heading}: seed {result.seed}, success {result.success}, {result.teacher_calls} calls",
                flush=True,
            )
            steps = result.steps // FRAMES_AN_EPISODE
            play(Recording.open(Path(result.dir)), screen, heading=heading, steps_a_frame=steps)
    write_gif(frames, durations_ms, out)
    print(f"wrote {out}: {sum(durations_ms) / 1000:.0f} s, {out.stat().st_size / 1e6:.2f} MB")
    if out.stat().st_size > MAX_BYTES:
        sys.exit(f"it is over {MAX_BYTES} bytes")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
