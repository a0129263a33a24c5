"""Starts the graph's processes without `ros2 launch`, and ends them all when one ends. It imports no ROS."""

import contextlib
import importlib.util
import json
import math
import os
import select
import signal
import subprocess
import time
from collections.abc import Iterator
from typing import Any

from arm_harness.errors import BadInput, Fault
from arm_harness.evidence.plain import from_plain
from arm_harness.harness.events import Result
from arm_harness.ros import graph
from arm_harness.ros.nodes.claims import release_domains
from arm_harness.ros.nodes.report import JOURNAL_VARIABLE, PIPE_VARIABLE, STARTER_VARIABLE, failure_error
from arm_harness.run.ending import Interrupted
from arm_harness.run.journal import Journal
from arm_harness.settings.schema import Settings

POLL_S = 0.1
ARBITER_EXIT_S = 2.5
NODES_EXIT_S = 2.0

Processes = dict[str, subprocess.Popen[bytes]]


def run_graph(settings: Settings, journal: Journal, *, idle: bool = False) -> Iterator[Result]:
    """Each episode's result as it ends. No process outlives the iteration."""
    require_ros()
    episodes_left = math.inf if idle else settings.episodes - len(journal.finished(settings))
    if not episodes_left:
        return
    specs, environment = graph.nodes(settings, autostart=not idle), graph.environment(settings)
    environment[JOURNAL_VARIABLE] = str(journal.path or "")
    reports, write_end = os.pipe()
    environment |= {PIPE_VARIABLE: str(write_end), STARTER_VARIABLE: str(os.getpid())}
    processes: Processes = {}
    pending = bytearray()
    try:
        for spec in specs:
            # Sessions of their own keep Ctrl-C from the nodes, so that we can end them in order.
            # Standard output is ours alone, for --json.
            processes[spec.name] = subprocess.Popen(
                spec.command, env=environment, stdout=2, pass_fds=[write_end], start_new_session=True
            )
        yield from _results(reports, pending, processes, episodes_left)
    except KeyboardInterrupt:
        _end(processes)
        processes.clear()
        last_words = _read(reports, pending, 0.0)
        raise Interrupted(*(_result(each) for each in last_words if "result" in each)) from None
    finally:
        _end(processes)
        os.close(reports)
        os.close(write_end)
        release_domains()


def require_ros() -> None:
    for module in ("rclpy", "arm_harness_ros", "control_msgs", "controller_manager_msgs", "tf2_msgs"):
        if importlib.util.find_spec(module) is None:
            raise BadInput(
                f"--transport ros needs {module}, which pip installs on x86-64 Linux only: "
                "use --transport local, or build with colcon and source the workspace"
            )


def _results(
    reports: int, pending: bytearray, processes: Processes, episodes_left: float
) -> Iterator[Result]:
    while True:
        # Asked before reading, so that a node's last words are read before its exit is judged.
        ended = {
            name: process.returncode for name, process in processes.items() if process.poll() is not None
        }
        for fields in _read(reports, pending, 0.0 if ended else POLL_S):
            if "failure" in fields:
                raise failure_error(**fields)
            episodes_left -= 1
            yield _result(fields)
        if ended == {"arbiter": 0} and not episodes_left:
            return
        for name, status in ended.items():
            raise Fault(f"the {name} node {_ending(status)}, so the run has ended")


def _read(reports: int, pending: bytearray, wait_s: float) -> Iterator[dict[str, Any]]:
    """The nodes' reports, until none comes for `wait_s`. What is not yet given stays in `pending`."""
    while b"\n" in pending or select.select([reports], [], [], wait_s)[0]:
        line, ended, rest = pending.partition(b"\n")
        if ended:
            pending[:] = rest
            yield json.loads(line)
        else:
            pending += os.read(reports, 65536)


def _result(fields: dict[str, Any]) -> Result:
    result: Result = from_plain(Result, fields["result"])
    return result


def _ending(status: int) -> str:
    return f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"


def _end(processes: Processes) -> None:
    """The arbiter goes first, while the controller is still there to hold the arm for it."""
    first = [process for name, process in processes.items() if name == "arbiter"]
    try:
        for group, timeout_s in ((first, ARBITER_EXIT_S), (list(processes.values()), NODES_EXIT_S)):
            deadline = time.monotonic() + timeout_s
            for process in group:
                process.terminate()
            for process in group:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(max(deadline - time.monotonic(), 0.0))
    finally:
        for process in processes.values():
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)  # with whatever the node itself started
            process.wait()
