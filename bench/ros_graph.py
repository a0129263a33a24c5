"""What the five-process graph costs: wall time beside `--transport local`, start-up and memory.

    python bench/ros_graph.py [--rounds 3] [OTHER_CHECKOUT ...]

Each checkout, which must be set up, makes the default run over each transport in turn. An episode repeats
exactly, so its quickest round is the least disturbed, and counts. Exits 1 when this checkout is short.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
from first_motion import ROOT, plain_environment

from arm_harness.views.tables import Table

TRANSPORTS = ("local", "ros")
TARGET = 1.6


@dataclass
class Run:
    up_s: float
    memory_mb: float
    results: list[dict]


def run(checkout, transport):
    command = [checkout / ".venv/bin/arm-harness", "sim", "--json", "--transport", transport]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    started_s = time.monotonic()
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, env=plain_environment(), **pipes) as process,
    ):
        first = json.loads(process.stdout.readline())
        up_s, memory_mb = time.monotonic() - started_s - first["wall_s"], resident_mb(process)
        return Run(up_s, memory_mb, [first, *map(json.loads, process.stdout)])


def resident_mb(process):
    """Of all six processes. Shared libraries count once for each."""
    starter = psutil.Process(process.pid)
    return sum(each.memory_info().rss for each in (starter, *starter.children())) / 1e6


def episode_s(runs):
    repeats = zip(*(each.results for each in runs), strict=True)
    return statistics.mean(min(result["wall_s"] for result in episode) for episode in repeats)


def row(checkout, local, ros):
    if len({tuple(result["trajectory_sha256"] for result in each.results) for each in local + ros}) > 1:
        sys.exit(f"the runs of {checkout} differ in their trajectories")
    return {
        "checkout": checkout.name,
        "graph up, s": min(each.up_s for each in ros),
        "graph, MB": max(each.memory_mb for each in ros),
        "local episode, s": episode_s(local),
        "graph's episode, s": episode_s(ros),
        "ratio": episode_s(ros) / episode_s(local),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("others", nargs="*", type=lambda text: Path(text).resolve())
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    checkouts = [*options.others, ROOT]
    runs = {(checkout, transport): [] for checkout in checkouts for transport in TRANSPORTS}
    for key in list(runs) * options.rounds:
        runs[key].append(run(*key))
    rows = [row(checkout, *(runs[checkout, each] for each in TRANSPORTS)) for checkout in checkouts]
    print(Table(f"The aim is a ratio of at most {TARGET}", rows))
    return int(rows[-1]["ratio"] > TARGET)


if __name__ == "__main__":
    sys.exit(main())
