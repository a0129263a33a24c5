"""Draws the README's picture from the evidence of a real run.

Usage: python bench/readme_picture.py runs/episodes docs/images/run.png
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from arm_harness.core.events import Result
from arm_harness.core.observation import Observation
from arm_harness.evidence.reader import Recording

FRAMES = 4


def main(episodes: Path, out: Path) -> None:
    runs = [list(Recording.open(path.parent).events()) for path in sorted(episodes.glob("*/summary.json"))]
    results = [events[-1] for events in runs if isinstance(events[-1], Result)]
    seen = [event for event in runs[-1] if isinstance(event, Observation)]
    figure = Figure(figsize=(12, 2.5), layout="constrained")
    chart, *frames = figure.subplots(1, 1 + FRAMES, width_ratios=[2.1] + [1] * FRAMES)
    numbers = range(1, len(results) + 1)
    colours = ["#2f6fd0" if each.success else "#c8372d" for each in results]
    chart.bar_label(chart.bar(numbers, [each.teacher_calls for each in results], color=colours))
    solved = sum(each.success for each in results)
    chart.set(xticks=numbers, yticks=[], xlabel="episode")
    chart.set_title(f"Teacher calls; {solved} of {len(results)} towers built", fontsize=11)
    chart.spines[["top", "right", "left"]].set_visible(False)
    for axes, index in zip(frames, np.linspace(0, len(seen) - 1, FRAMES).astype(int), strict=True):
        axes.imshow(seen[index].image("front").rgb)
        axes.set_title(f"episode {len(results)}, {seen[index].tick / 20:.0f} s", fontsize=11)
        axes.axis("off")
    figure.savefig(out, dpi=100)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
