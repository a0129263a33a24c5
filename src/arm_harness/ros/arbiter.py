"""The arbiter node: it runs the episode loop on the other nodes, and publishes each event."""

import math
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from arm_harness_ros.action import RunEpisode
from rcl_interfaces.srv import GetParameters

from arm_harness.errors import BadInput, Fault, Stopped, printable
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
from arm_harness.ros.nodes.report import JOURNAL_VARIABLE, PIPE_VARIABLE, report
from arm_harness.ros.wire.calls import ServiceCaller
from arm_harness.ros.wire.convert import message_class, to_message
from arm_harness.run.ending import ends_run
from arm_harness.run.journal import Journal, seeds_left
from arm_harness.run.runner import Runner
from arm_harness.run.setup import Setup
from arm_harness.run.watching import live_view
from arm_harness.run.wiring import Arbiters
from arm_harness.settings.load import changed
from arm_harness.student.requests import MAX_INSTRUCTION_CHARS
from arm_harness.teacher.contract import Answer
from arm_harness.teacher.prices import check_budget
from arm_harness.teacher.replies import Verdict
from arm_harness.views.progress import episode_line, summary_line
from arm_harness.views.spending import forecast, spent_line

CHANGEABLE = {"budget", "max_loss"}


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
        self._student = student = RosStudent(self)
        teacher = RosTeacher(self)
        self._servers: list[Any] = [*arm.servers, *world.servers, *student.servers, *teacher.servers]
        shared = os.environ.get(JOURNAL_VARIABLE)  # The tasks of a suite share the starter's.
        self._journal = journal = (
            Journal(Path(shared), self.settings.budget) if shared else Journal.of(self.settings)
        )
        self._view = ExitStack()
        if self.settings.view:
            planned = (
                self.settings.episodes - len(journal.finished(self.settings)) if self.autostart else None
            )
            self._view.enter_context(live_view(self.settings, episodes=planned, remote=RosRemote(self)))
        on_page = self.settings.view and self.settings.teacher.provider == "human"
        self._seed: int | None = None
        self._has_goal = False
        loaded = RosLoaded(self)
        self._parts = Parts(
            arm,
            student,
            PageTeacher(self) if on_page else teacher,
            world,
            loaded=lambda: {} if self._seed is None else loaded.ask(),
        )
        self._setup = Setup.load(self.settings)
        self._backlog = Backlog(lockstep=not self.on_wall_clock)
        self._arbiters = Arbiters(self.settings, simulated=not self.settings.hardware.enabled)
        self.checks.append(self._backlog.work_off)
        self._results = (journal.finished if self.autostart else journal.results)(self.settings)
        self._runner = self._runner_for("")
        peers = [name for name in node_names(self.settings) if name != "arbiter"]
        self._ungreeted = [
            ServiceCaller(self, GetParameters, f"{name}/get_parameters", Fault) for name in peers
        ]
        self._listeners: list[Listener] = [EventPublisher(self), RvizPublisher(self)]
        if not self.autostart:
            self.serve_action(RunEpisode, "arbiter/run_episode", self._start_goal, one_at_a_time=True)

    def change_settings(self, changes: Fields) -> None:
        if self.autostart or not changes.keys() <= CHANGEABLE:
            raise BadInput(f"only {' and '.join(sorted(CHANGEABLE))} can change, and only between goals")
        if self._has_goal:
            raise BadInput("a goal is running; change this between goals")
        settings = changed(self.settings, changes)
        check_budget(settings.teacher, settings.budget)
        if settings.max_loss != self.settings.max_loss:
            self._arbiters = Arbiters(settings, simulated=not settings.hardware.enabled)
        self.settings, self._journal.budget.limit_usd = settings, settings.budget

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

    def _await_graph(self) -> None:
        timeout_s = self.settings.hardware.startup_timeout_s
        if not self.poll(lambda: not self._missing(), timeout_s):
            raise Fault(f"{self._missing()} after {timeout_s:g} s")
        while self._ungreeted:
            self._ungreeted[-1].greet(timeout_s)
            self._ungreeted.pop().close()

    def _runner_for(self, instruction: str) -> Runner:
        task = self._setup.task
        told = task.model_copy(update={"instruction": instruction or task.instruction})
        self._student.instruction = instruction
        setup = replace(self._setup, settings=self.settings, task=told)
        return Runner(setup, self._parts, self._backlog.relay, self._arbiters, self._journal.budget)

    def _episode(self, seed: int, listeners: Sequence[Listener] = ()) -> Result:
        self._await_graph()
        self._arm.await_late_requests()
        self._seed = seed
        try:
            result = self._runner.run(seed, [*self._listeners, *listeners])
        finally:
            self._seed = None
        result = self._journal.add(self.settings, result)
        self._results.append(result)
        if not report(result=to_plain(result, Result)):
            episodes = self.settings.episodes if self.autostart else None
            print(episode_line(result, len(self._results), episodes), file=sys.stderr)
            if line := forecast(
                self._results, episodes, self._journal.budget.spent_usd, self.settings.budget
            ):
                print(line, file=sys.stderr)
        return result

    def _start_goal(self, goal: Any) -> Any:
        stage = ""

        def check() -> None:
            if goal.is_cancel_requested:
                raise Stopped("the episode was cancelled")

        def feed_back(event: Event) -> None:
            nonlocal stage
            if isinstance(event, Answer) and isinstance(event.reply, Verdict):
                stage = event.reply.stage
            elif isinstance(event, Decision) and (calls := self._runner.calls):
                stage = event.stage or stage
                feedback = RunEpisode.Feedback(
                    decision=to_message(event),
                    stage=stage,
                    teacher_calls=calls.count,
                    cost_usd=calls.bill.cost_usd if calls.bill.priced else math.nan,
                )
                goal.publish_feedback(feedback)

        def run() -> Fields:
            seed, instruction = goal.request.seed, " ".join(printable(goal.request.instruction).split())
            if seed < 0:
                raise BadInput(f"a seed cannot be negative, as {seed} is")
            if len(instruction) > MAX_INSTRUCTION_CHARS:
                raise BadInput(f"the instruction is over the limit of {MAX_INSTRUCTION_CHARS} characters")
            if instruction and self.settings.student.backend == "builtin":
                self.get_logger().warning("the built-in student reads no instruction, and does its own task")
            self._runner = self._runner_for(instruction)
            with self.checking(check):
                return {"result": to_message(self._episode(seed, [feed_back]))}

        def ended(_: Any) -> None:
            self._has_goal = False

        self._has_goal = True
        future = self.queue(run)
        future.add_done_callback(ended)
        return future

    def run(self) -> None:
        if self.autostart:
            self._run_episodes()
        else:
            self._say_when_ready()
            super().run()

    def _say_when_ready(self) -> None:
        try:
            self._await_graph()
        except Stopped:
            raise
        except Fault as fault:
            print(f"{fault}; each goal will wait for that again", file=sys.stderr)
        action, domain = self.resolve_topic_name("arbiter/run_episode"), self.context.get_domain_id()
        print(f"waiting for goals on {action}, in ROS_DOMAIN_ID={domain}; Ctrl-C ends it", file=sys.stderr)

    def _run_episodes(self) -> None:
        settings = self.settings
        for seed in seeds_left(settings, self._results):
            result = self._episode(seed)
            if ending.is_set():
                return
            stop_failure = self._arm.stop_failure if settings.hardware.enabled else ""
            if ends_run(settings, self._results) or stop_failure:
                raise Fault("; ".join(dict.fromkeys(filter(None, (result.error, stop_failure)))))
        if PIPE_VARIABLE not in os.environ:
            print(summary_line(self._results, settings.max_loss), file=sys.stderr)
            if settings.budget is not None:
                print(
                    spent_line(self._results, self._journal.budget.spent_usd, settings.budget),
                    file=sys.stderr,
                )

    def close(self) -> None:
        self._view.close()

    def health(self) -> dict[str, str]:
        self._arm.cameras.connect()
        self.set_problem("cameras", self._arm.cameras.silent() if self.on_wall_clock else "")
        return {"episode": "none" if self._seed is None else str(self._seed)}


if __name__ == "__main__":
    run_node(ArbiterNode)
