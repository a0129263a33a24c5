"""The arbiter node: it runs the episode loop on the other nodes, and publishes each event."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, get_args

from arm_harness_ros.action import RunEpisode
from rcl_interfaces.srv import GetParameters

from arm_harness.errors import BadInput, Fault, Stopped
from arm_harness.evidence.plain import to_plain
from arm_harness.harness.events import Decision, Event, Listener, Result, topic_of
from arm_harness.harness.plant import Parts
from arm_harness.ros.graph import node_names
from arm_harness.ros.loop.arm import RosArm
from arm_harness.ros.loop.backlog import Backlog
from arm_harness.ros.loop.clients import RosLoaded, RosStudent, RosTeacher, SimulatedWorld
from arm_harness.ros.loop.live_view import PageTeacher, RosRemote
from arm_harness.ros.loop.operator import Operator
from arm_harness.ros.loop.rviz import RvizPublisher
from arm_harness.ros.nodes.base import Fields, HarnessNode, ending
from arm_harness.ros.nodes.process import run_node
from arm_harness.ros.nodes.report import report
from arm_harness.ros.wire.calls import Service
from arm_harness.ros.wire.convert import message_class, to_message
from arm_harness.run.ending import ends_run
from arm_harness.run.runner import Runner
from arm_harness.run.setup import Setup
from arm_harness.run.watching import live_view
from arm_harness.settings.task import load_task
from arm_harness.views.progress import episode_line, summary_line


class EventPublisher:
    """A listener."""

    def __init__(self, node: HarnessNode) -> None:
        self._topics = {
            cls: node.publisher(message_class(cls), topic_of(cls), 100) for cls in get_args(Event)
        }

    def __call__(self, event: Event) -> None:
        topic = self._topics[type(event)]
        if topic.get_subscription_count():
            topic.publish(to_message(event))


class ArbiterNode(HarnessNode):
    def __init__(self) -> None:
        super().__init__("arbiter")
        self._arm = arm = RosArm(self)
        world = Operator(self, arm) if self.settings.hardware.enabled else SimulatedWorld(self)
        student, teacher = RosStudent(self), RosTeacher(self)
        self._servers: list[Any] = [*arm.servers, *world.servers, *student.servers, *teacher.servers]
        self._view = ExitStack()
        if self.settings.view:
            self._view.enter_context(live_view(self.settings, remote=RosRemote(self)))
        on_page = self.settings.view and self.settings.teacher.provider == "human"
        self._seed: int | None = None
        loaded = RosLoaded(self)
        parts = Parts(
            arm,
            student,
            PageTeacher(self) if on_page else teacher,
            world,
            loaded=lambda: {} if self._seed is None else loaded.ask(),
        )
        setup = Setup(self.settings, load_task(self.settings.task), self.robot)
        backlog = Backlog()
        self.checks.append(backlog.work_off)
        self._runner = Runner(setup, parts, backlog.relay)
        peers = [name for name in node_names(self.settings) if name != "arbiter"]
        self._ungreeted = [Service(self, GetParameters, f"{name}/get_parameters", Fault) for name in peers]
        self._listeners: list[Listener] = [EventPublisher(self), RvizPublisher(self)]
        if not self.autostart:
            self.serve_action(RunEpisode, "arbiter/run_episode", self._start_episode)

    def _missing(self) -> str:
        for server in (*self._servers, *self._ungreeted):
            if not server.is_ready():
                return f"nothing serves {server.name}"
        return self._twin() or self._arm.missing()

    def _twin(self) -> str:
        """On one host a second node refuses to start. One on another host shows only in the graph."""
        running = self.get_node_names_and_namespaces()
        for name in node_names(self.settings):
            if running.count((name, self.get_namespace())) > 1:
                return f"two {name} nodes are running in the namespace {self.get_namespace()}"
        return ""

    def _episode(self, seed: int, listeners: Sequence[Listener] = ()) -> Result:
        timeout_s = self.settings.hardware.startup_timeout_s
        if not self.poll(lambda: not self._missing(), timeout_s):
            raise Fault(f"{self._missing()} after {timeout_s:g} s")
        while self._ungreeted:
            self._ungreeted[-1].greet(timeout_s)
            self._ungreeted.pop().close()
        self._arm.await_late_requests()
        self._seed = seed
        try:
            return self._runner.run(seed, [*self._listeners, *listeners])
        finally:
            self._seed = None

    def _start_episode(self, goal: Any) -> Any:
        def check() -> None:
            if goal.is_cancel_requested:
                raise Stopped("the episode was cancelled")

        def feed_back(event: Event) -> None:
            if isinstance(event, Decision):
                goal.publish_feedback(RunEpisode.Feedback(decision=to_message(event)))

        def run() -> Fields:
            if goal.request.seed < 0:
                raise BadInput(f"a seed cannot be negative, as {goal.request.seed} is")
            with self.checking(check):
                return {"result": to_message(self._episode(goal.request.seed, [feed_back]))}

        return self.queue(run)

    def run(self) -> None:
        if self.autostart:
            self._run_episodes()
        else:
            super().run()

    def _run_episodes(self) -> None:
        settings, results = self.settings, []
        for seed in range(settings.seed, settings.seed + settings.episodes):
            result = self._episode(seed)
            results.append(result)
            reported = report(result=to_plain(result, Result))
            if not reported:
                print(episode_line(result, len(results), settings.episodes), file=sys.stderr)
            if ending.is_set():
                return
            stop_failure = self._arm.stop_failure if settings.hardware.enabled else ""
            if ends_run(settings, results) or stop_failure:
                raise Fault("; ".join(dict.fromkeys(filter(None, (result.error, stop_failure)))))
        if not reported:
            print(summary_line(results), file=sys.stderr)

    def close(self) -> None:
        self._view.close()

    def health(self) -> dict[str, str]:
        self._arm.cameras.connect()
        self.set_problem("cameras", self._arm.cameras.silent() if self.on_wall_clock else "")
        return {"episode": "none" if self._seed is None else str(self._seed)}


if __name__ == "__main__":
    run_node(ArbiterNode)
