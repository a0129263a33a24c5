"""What the five nodes share: settings, health, signals, and the one place that spins.

A node has one thread. Callbacks only store what arrives or queue a job. A job runs outside the executor and
waits by spinning it, so stops, watchdogs and sensors are served during every wait and nothing needs a lock.
"""

import gc
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import rclpy
from rcl_interfaces.msg import SetParametersResult
from rclpy.action import ActionClient, ActionServer
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from arm_harness.core.errors import BadInput, HarnessError, Stopped, one_line
from arm_harness.evidence.messages import from_fields
from arm_harness.robot.profile import load_robot
from arm_harness.ros import graph
from arm_harness.ros.action_server import BriefActionServer
from arm_harness.ros.executor import NodeExecutor
from arm_harness.ros.health import Heartbeat
from arm_harness.ros.report import failure_fields, report
from arm_harness.settings.load import load_settings

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
WAKE_S = 0.25
"""An idle node wakes this often, to see signals."""
POLL_S = 0.05

Fields = dict[str, Any]
T = TypeVar("T")
_RCLPY_PARAMETERS = ("use_sim_time", "start_type_description_service")
_ending = threading.Event()


class HarnessNode(Node):
    def __init__(self, name: str) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        given = {key: each.value for key, each in self.get_parameters_by_prefix("").items()}
        self.autostart = bool(given.pop("autostart", False))
        own = {key: value for key, value in given.items() if key not in _RCLPY_PARAMETERS}
        self.settings = load_settings(flags=graph.from_parameters(own))
        self.robot = load_robot(self.settings.robot)
        self.on_wall_clock = self.settings.realtime or self.settings.hardware.enabled
        self._show_parameters()

        self.checks: list[Callable[[], None]] = [self._check_signals]
        """Each runs after every round of callbacks in a wait, and ends the wait by raising."""
        self._jobs: deque[Callable[[], None]] = deque()
        self._executor = NodeExecutor(self)
        self.create_timer(WAKE_S, self._take_health)
        self.heartbeat = Heartbeat(self, _ending)

    def _show_parameters(self) -> None:
        missing = [(k, v) for k, v in graph.parameters(self.settings) if not self.has_parameter(k)]
        self.declare_parameters("", missing)
        refusal = SetParametersResult(successful=False, reason="settings are read once, at the start")
        self.add_on_set_parameters_callback(lambda _: refusal)

    # Each default QoS event handler would add to the cost of every spin.
    def publisher(self, kind: Any, topic: str, qos: Any = 10) -> Any:
        events = PublisherEventCallbacks(use_default_callbacks=False)
        return self.create_publisher(kind, topic, qos, event_callbacks=events)

    def subscribe(
        self, kind: Any, topic: str, heard: Callable[[Any], None], qos: Any = 10, raw: bool = False
    ) -> Any:
        events = SubscriptionEventCallbacks(use_default_callbacks=False)
        return self.create_subscription(kind, topic, heard, qos, event_callbacks=events, raw=raw)

    def serve(self, kind: Any, name: str, job: Callable[[Any], Fields]) -> None:
        """A service whose `job` turns a request into the response's fields, and may wait."""

        async def respond(request: Any, _: Any) -> Any:
            return kind.Response(**await self.queue(lambda: job(request)))

        self.create_service(kind, name, respond)

    def serve_action(
        self,
        kind: Any,
        name: str,
        start: Callable[[Any], Any],
        cancelled: Callable[[Any], None] | None = None,
    ) -> None:
        """An action. `start` takes a goal handle and returns a future of the result's fields."""
        BriefActionServer(self, kind, name, start, cancelled)

    def queue(self, job: Callable[[], Fields]) -> Any:
        """A future of what `job` returns, or of the fields that describe its error."""
        future = Future()

        def run() -> None:
            try:
                self.resolve(future, job())
            except HarnessError as error:
                self.resolve(future, failure_fields(error))

        self._jobs.append(run)
        return future

    def after_answering(self, job: Callable[[], object]) -> None:
        """Runs `job` once the running job's answer has been sent."""

        def run() -> None:
            self._executor.spin_once(0)
            job()

        self._jobs.append(run)

    def resolve(self, future: Any, fields: Fields) -> None:
        """Any thread may call this."""
        future.set_result(fields)
        self._executor.ring()

    def wait(self, done: Callable[[], object], timeout_s: float, checked: bool = True) -> bool:
        """Spin until `done()` is true, or return False after `timeout_s` on the steady clock."""
        deadline = time.monotonic() + timeout_s
        while True:
            for check in self.checks if checked else ():
                check()
            if done():
                return True
            left_s = deadline - time.monotonic()
            if left_s <= 0:
                return False
            self._executor.spin_once(min(left_s, WAKE_S))

    def poll(self, done: Callable[[], object], timeout_s: float) -> bool:
        """As `wait`, for changes in the graph, which wake nobody and are slow to ask about."""
        deadline = time.monotonic() + timeout_s
        while not done():
            if time.monotonic() > deadline:
                return False
            self.wait(lambda: False, POLL_S)
        return True

    @contextmanager
    def checking(self, check: Callable[[], None]) -> Iterator[None]:
        self.checks.append(check)
        try:
            yield
        finally:
            self.checks.remove(check)

    def run(self) -> None:
        while True:
            self.wait(lambda: self._jobs or interrupted(), float("inf"), checked=False)
            if not self._jobs:
                return
            self._jobs.popleft()()

    def destroy_node(self) -> None:
        """Until the last handle is released, DDS neither says goodbye nor frees its shared memory."""
        self.heartbeat.close()
        self._executor.release()
        for waitable in list(self.waitables):
            if isinstance(waitable, ActionClient | ActionServer):
                waitable.destroy()
        super().destroy_node()

    def close(self) -> None:
        """Called once, however the node ends."""

    def health(self) -> dict[str, str]:
        """The values that /diagnostics shows for this node."""
        return {}

    def _take_health(self) -> None:
        self.heartbeat.values = self.health()

    def set_problem(self, part: str, text: str) -> None:
        """An empty text clears it."""
        self.heartbeat.problems[part] = text

    def decode(self, cls: type[T], message: Any) -> T:
        """For a message from outside, which any client may have filled in wrongly."""
        try:
            return from_fields(cls, message)
        except ValueError as error:
            raise BadInput(f"not a valid {cls.__name__}: {one_line(error)}") from error

    def _check_signals(self) -> None:
        if interrupted():
            raise Stopped("interrupted")


def interrupted() -> bool:
    return _ending.is_set()


def _take_turns() -> None:
    """In lockstep nothing is urgent, and a sender that each fragment's receiver preempts is far slower."""
    with suppress(AttributeError, OSError):
        if os.sched_getscheduler(0) == os.SCHED_OTHER:
            for thread in Path("/proc/self/task").iterdir():
                os.sched_setscheduler(int(thread.name), os.SCHED_BATCH, os.sched_param(0))


def run_node(make: Callable[[], HarnessNode]) -> None:
    """A node's `main`. A signal ends it with status 0, and an expected error with one line."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: _ending.set())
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
            node.destroy_node()
    except HarnessError as error:
        if not (isinstance(error, Stopped) and interrupted()):
            status = error.exit_status
            if not report(**failure_fields(error)):
                print(one_line(error, limit=1000), file=sys.stderr)
    sys.stdout.flush()
    sys.stderr.flush()
    rclpy.shutdown()
    os._exit(status)  # without waiting for a policy's or a provider's threads
