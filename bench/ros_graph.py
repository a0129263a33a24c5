"""What the five-process graph costs: wall time beside `--transport local`, start-up, memory, ageing, endings.

python bench/ros_graph.py [cost] [ageing] [endings]
"""

import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

COMMAND = Path(sys.executable).with_name("arm-harness")


@contextmanager
def sim(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        command = [COMMAND, "sim", "--json", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=folder, start_new_session=True, **pipes) as process:
            yield process


def nodes(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return {
        Path(f"/proc/{pid}/cmdline").read_text().split("\0")[3].split(".")[-1]: int(pid) for pid in children
    }


def resident_mb(process):
    """Of all six processes. Shared libraries count once for each."""
    pages = (
        Path(f"/proc/{pid}/statm").read_text().split()[1] for pid in (process.pid, *nodes(process).values())
    )
    return sum(map(int, pages)) * os.sysconf("SC_PAGE_SIZE") / 1e6


def cost(rounds=3):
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


def ageing():
    """Every chunk is reviewed, so that learning cannot hide a slowdown."""
    with sim("--task", "lift", "--review", "always", "--episodes", "211") as process:
        results = []
        for number in range(1, 211):
            results.append(json.loads(process.stdout.readline()))
            if number in (20, 210):
                chunk_ms = statistics.median(1e3 * each["wall_s"] / each["chunks"] for each in results[-19:])
                print(
                    f"around episode {number - 10}: {chunk_ms:.1f} ms a chunk, {resident_mb(process):.0f} MB"
                )
        process.stdout.read()


def endings():
    for victim in ("Ctrl-C", "mujoco_bridge", "controller", "student", "teacher_gateway", "arbiter"):
        with sim("--task", "lift", "--episodes", "1000") as process:
            process.stdout.readline()
            pids, started_s = nodes(process), time.monotonic()
            os.kill(pids[victim], signal.SIGKILL) if victim in pids else os.killpg(process.pid, signal.SIGINT)
            process.communicate()
        orphans = sum(Path(f"/proc/{pid}").exists() for pid in pids.values())
        print(
            f"{victim}: exit {process.returncode} in {time.monotonic() - started_s:.1f} s, {orphans} orphans"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cost, ageing, endings)}
    if set(sys.argv[1:]) - set(parts):
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()
