"""A node's process, from its signals to its exit status."""

import contextlib
import gc
import os
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np
import rclpy
from rclpy.signals import SignalHandlerOptions

from arm_harness.errors import HarnessError, Stopped, one_line
from arm_harness.ros.nodes.base import HarnessNode, ending, living
from arm_harness.ros.nodes.report import failure_fields, report

GOODBYE_S = 1.0
"""DDS can take seconds to take leave of peers that are ending too, and is given this long."""


def run_node(make: Callable[[], HarnessNode]) -> None:
    """A node's `main`. A signal ends it with status 0, and an expected error with one line."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: ending.set())
    os.environ.setdefault("AMENT_PREFIX_PATH", sys.prefix)
    # rclpy prints each goal's id five times into log lines that it discards. This is three times quicker.
    np.set_printoptions(formatter={"int": str})
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    status = 0
    try:
        node = make()
        if not node.on_wall_clock:
            _take_turns()
        gc.freeze()  # or each full collection walks every imported module, in the middle of a tick
        try:
            node.run()
        finally:
            node.close()
    except HarnessError as error:
        if not (isinstance(error, Stopped) and ending.is_set()):
            status = error.exit_status
            if not report(**failure_fields(error)):
                print(one_line(error, limit=1000), file=sys.stderr)
    sys.stdout.flush()
    sys.stderr.flush()
    threading.Timer(GOODBYE_S, os._exit, [status]).start()
    while living:  # first, or a heartbeat would publish after the shutdown
        living[-1].destroy_node()
    rclpy.shutdown()
    os._exit(status)  # without waiting for a policy's or a provider's threads


def _take_turns() -> None:
    """In lockstep nothing is urgent, and a sender that each fragment's receiver preempts is far slower."""
    with contextlib.suppress(AttributeError, OSError):
        if os.sched_getscheduler(0) == os.SCHED_OTHER:
            for thread in Path("/proc/self/task").iterdir():
                os.sched_setscheduler(int(thread.name), os.SCHED_BATCH, os.sched_param(0))
