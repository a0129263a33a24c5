"""What the five-process graph costs: wall time beside `--transport local`, start-up and memory."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

COMMAND = Path(sys.executable).with_name("arm-harness")


@contextmanager
def sim(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        command = [COMMAND, "sim", "--json", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=folder, **pipes) as process:
            yield process


def resident_mb(process):
    """Of all six processes. Shared libraries count once for each."""
    starter = psutil.Process(process.pid)
    return sum(each.memory_info().rss for each in (starter, *starter.children())) / 1e6


def main(rounds=3):
    """The default run, in turns. An episode repeats exactly, so its quickest round is the least disturbed."""
    runs = {"local": [], "ros": []}
    for transport in list(runs) * rounds:
        started_s = time.monotonic()
        with sim("--transport", transport) as process:
            first = json.loads(process.stdout.readline())
            up_s, memory_mb = time.monotonic() - started_s - first["wall_s"], resident_mb(process)
            results = [first, *map(json.loads, process.stdout)]
            runs[transport].append(results)
        mean_s = statistics.mean(each["wall_s"] for each in results)
        print(f"{transport}: up in {up_s:.1f} s, {memory_mb:.0f} MB, {mean_s:.2f} s an episode")
    local_s, ros_s = (
        statistics.mean(min(each["wall_s"] for each in repeats) for repeats in zip(*run, strict=True))
        for run in runs.values()
    )
    paths = {tuple(each["trajectory_sha256"] for each in results) for run in runs.values() for results in run}
    print(f"quickest rounds: local {local_s:.2f} s, ros {ros_s:.2f} s, ratio {ros_s / local_s:.2f}")
    print(f"the same trajectories in every run: {len(paths) == 1}")


if __name__ == "__main__":
    main()
