"""What the five nodes share: settings, health, signals, and the one place that spins.

A node has one thread. Callbacks only store what arrives or queue a job. A job runs outside the executor and
waits by spinning it, so stops, watchdogs and sensors are served during every wait and nothing needs a lock.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from action_msgs.msg import GoalStatusArray
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.action import ActionClient, ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future

from arm_harness.errors import BadInput, HarnessError, Stopped
from arm_harness.robot.profile import load_robot
from arm_harness.ros import graph
from arm_harness.ros.nodes.claims import claim_node
from arm_harness.ros.nodes.heartbeat import Heartbeat
from arm_harness.ros.nodes.report import failure_fields
from arm_harness.settings.load import load_settings

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
WAKE_S = 0.25
"""An idle node wakes this often, to see signals."""
POLL_S = 0.05
RESULT_TIMEOUT_S = 3.0
"""How long an ended goal's result can be fetched. A server lists all such goals in each status message."""

Fields = dict[str, Any]
_RCLPY_PARAMETERS = ("use_sim_time", "start_type_description_service")

ending = threading.Event()
"""Set by a signal, or when the process that started this one has gone."""
living: list["HarnessNode"] = []
"""Each node that is still to be destroyed, even one whose subclass failed half way through making it."""


class HarnessNode(Node):
    def __init__(self, name: str) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        try:
            self._claim = claim_node(self.context.get_domain_id(), self.get_fully_qualified_name())
            given = {key: each.value for key, each in self.get_parameters_by_prefix("").items()}
            self.autostart = bool(given.pop("autostart", False))
            own = {key: value for key, value in given.items() if key not in _RCLPY_PARAMETERS}
            self.settings = load_settings(flags=graph.from_parameters(own))
            self.robot = load_robot(self.settings.robot)
        except HarnessError:
            super().destroy_node()
            raise
        self.on_wall_clock = self.settings.on_wall_clock
        self._show_settings()
        if not self.on_wall_clock:
            self.publisher(GoalStatusArray, graph.NO_STATUS, LATCHED)

        self.checks: list[Callable[[], None]] = [_check_signals]
        """Each runs after every callback in a wait, and ends the wait by raising."""
        self.concurrent = ReentrantCallbackGroup()
        """For callbacks that await a job, and must not keep the others waiting."""
        self._jobs: deque[Callable[[], None]] = deque()
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self)
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._alarm = self.every(WAKE_S, self._end_alarm)
        self.every(WAKE_S, self._take_health)
        diagnostics = self.publisher(DiagnosticArray, "/diagnostics")
        self.heartbeat = Heartbeat(self, diagnostics, robot=self.robot.name, ending=ending)
        living.append(self)

    def _show_settings(self) -> None:
        shown = dict(graph.parameters(self.settings))
        # An unset number is the text "null", and may become a number.
        unset = [each for each in shown.items() if not self.has_parameter(each[0])]
        self.declare_parameters("", [(*each, ParameterDescriptor(dynamic_typing=True)) for each in unset])

        def change(parameters: list[Any]) -> Any:
            changes = {each.name: each.value for each in parameters if each.name in shown}
            try:
                if changes:
                    self.change_settings(graph.from_parameters(changes))
            except BadInput as error:
                return SetParametersResult(successful=False, reason=str(error))
            return SetParametersResult(successful=True)

        self.add_on_set_parameters_callback(change)

    def change_settings(self, changes: Fields) -> None:
        raise BadInput("settings are read once, at the start")

    # Each default QoS event handler would add to the cost of every spin.
    def publisher(self, kind: Any, topic: str, qos: Any = 10) -> Any:
        events = PublisherEventCallbacks(use_default_callbacks=False)
        return self.create_publisher(kind, topic, qos, event_callbacks=events)

    def subscribe(
        self, kind: Any, topic: str, heard: Callable[[Any], None], qos: Any = 10, raw: bool = False
    ) -> Any:
        events = SubscriptionEventCallbacks(use_default_callbacks=False)
        return self.create_subscription(kind, topic, heard, qos, event_callbacks=events, raw=raw)

    def every(self, period_s: float, callback: Callable[[], None]) -> Any:
        """A timer on the steady clock, so that watchdogs run on while simulated time stands still."""
        return self.create_timer(period_s, callback, clock=self._steady)

    def watch(self, period_s: float, callback: Callable[[], None]) -> Any:
        """As `every`, but calls are at least half a period apart, to read what a delay has queued."""

        def call() -> None:
            if timer.time_until_next_call() / 1e9 < period_s / 2:
                timer.reset()
            callback()

        timer = self.every(period_s, call)
        return timer

    def serve(self, kind: Any, name: str, job: Callable[[Any], Fields]) -> None:
        """A service whose `job` turns a request into the response's fields, and may wait."""

        async def respond(request: Any, _: Any) -> Any:
            return kind.Response(**await self.queue(lambda: job(request)))

        self.create_service(kind, name, respond, callback_group=self.concurrent)

    def serve_action(
        self,
        kind: Any,
        name: str,
        start: Callable[[Any], Any],
        cancelled: Callable[[Any], None] | None = None,
        *,
        one_at_a_time: bool = False,
    ) -> None:
        """An action. `start` takes a goal handle and returns a future of the result's fields."""
        open_goals: set[bytes] = set()

        def judge(_: Any) -> Any:
            return GoalResponse.REJECT if one_at_a_time and open_goals else GoalResponse.ACCEPT

        def accepted(goal: Any) -> None:
            open_goals.add(bytes(goal.goal_id.uuid))
            goal.execute()

        async def execute(goal: Any) -> Any:
            fields = await start(goal)
            open_goals.remove(bytes(goal.goal_id.uuid))
            if goal.is_cancel_requested:
                goal.canceled()
            elif fields.get("failure"):
                goal.abort()
            else:
                goal.succeed()
            return kind.Result(**fields)

        def cancel(goal: Any) -> Any:
            if cancelled:
                cancelled(goal)
            return CancelResponse.ACCEPT

        ActionServer(
            self,
            kind,
            name,
            execute,
            goal_callback=judge,
            handle_accepted_callback=accepted,
            cancel_callback=cancel,
            result_timeout=RESULT_TIMEOUT_S,
        )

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
        """Runs `job` once the running job's answer has had its chance to be sent."""

        def run() -> None:
            self._executor.spin_once(0)
            job()

        self._jobs.append(run)

    def resolve(self, future: Any, fields: Fields) -> None:
        """Any thread may call this."""
        future.set_result(fields)
        self._executor.wake()

    def wait(self, done: Callable[[], object], timeout_s: float, checked: bool = True) -> bool:
        """Spin until `done()` is true, or return False after `timeout_s` on the steady clock."""
        deadline = time.monotonic() + timeout_s
        while True:
            if checked:
                for check in self.checks:
                    check()
            if done():
                return True
            left_s = deadline - time.monotonic()
            if left_s <= 0:
                return False
            # A timeout that changed from call to call would make the executor start its round again each
            # time, and a busy topic would then starve the services.
            if left_s < WAKE_S:
                self._alarm.timer_period_ns = math.ceil(left_s * 1e9)
                self._alarm.reset()
            self._executor.spin_once()

    def _end_alarm(self) -> None:
        self._alarm.cancel()

    def poll(self, done: Callable[[], object], timeout_s: float) -> bool:
        """As `wait`, for changes in the graph, which wake nobody and are slow to ask about."""
        deadline = time.monotonic() + timeout_s
        while not done():
            if time.monotonic() > deadline:
                return False
            self.pause(POLL_S)
        return True

    def pause(self, span_s: float) -> None:
        self.wait(lambda: False, span_s)

    def steady_s(self) -> float:
        return time.monotonic()

    def stamp_ns(self) -> int:
        """This host's time, or with `use_sim_time` that of /clock."""
        return int(self.get_clock().now().nanoseconds)

    @contextmanager
    def checking(self, check: Callable[[], None]) -> Iterator[None]:
        self.checks.append(check)
        try:
            yield
        finally:
            self.checks.remove(check)

    def run(self) -> None:
        while True:
            self.wait(lambda: self._jobs or ending.is_set(), math.inf, checked=False)
            if not self._jobs:
                return
            self._jobs.popleft()()

    def destroy_node(self) -> None:
        """Until the last handle is released, DDS neither says goodbye nor frees its shared memory."""
        living.remove(self)
        self.heartbeat.close()
        self._executor.shutdown()
        for waitable in list(self.waitables):
            if isinstance(waitable, ActionClient | ActionServer):
                waitable.destroy()
        super().destroy_node()
        self._claim.close()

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


def _check_signals() -> None:
    if ending.is_set():
        raise Stopped("interrupted")
