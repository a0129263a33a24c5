"""The controller node: it gates and runs chunks, watches the arm at 20 Hz, and serves the stop."""

import contextlib
import time
from collections import deque
from typing import Any

import numpy as np
from arm_harness_ros.action import ExecuteChunk
from arm_harness_ros.srv import Begin, Brake, Measure
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Bool, String
from std_srvs.srv import Trigger

from arm_harness.control.chunk import TICK_S, Chunk
from arm_harness.control.controller import Controller
from arm_harness.control.paced import PacedDrive
from arm_harness.control.supervisor import Supervisor
from arm_harness.errors import ArmFault, BadInput, Fault, Stopped
from arm_harness.ros.driver.drives import LockstepDrive, wall_drive
from arm_harness.ros.nodes.base import LATCHED, Fields, HarnessNode
from arm_harness.ros.nodes.peers import Peers
from arm_harness.ros.nodes.process import run_node
from arm_harness.ros.nodes.report import STOP_REQUESTED
from arm_harness.ros.wire.convert import from_message, to_message
from arm_harness.settings.task import load_task


class ControllerNode(HarnessNode):
    def __init__(self) -> None:
        super().__init__("controller")
        self._limits = self.settings.hardware
        self._drive = drive = wall_drive(self) if self.on_wall_clock else LockstepDrive(self)
        brief = self.robot.brief(load_task(self.settings.task))
        self._controller = Controller(self.robot, drive, drive, held_reach_m=brief.held_reach_m)
        self._stopped = self.publisher(String, "stopped", LATCHED)
        self._supervisor = Supervisor(self._controller, drive, self, self._limits, self._announce)
        self.checks.append(self._supervisor.check)
        self._lateness_s: deque[float] = deque(maxlen=1200)
        self._due_s = 0.0
        self._skipped_tick = False

        self.create_service(Trigger, "stop", self._on_stop, callback_group=self.concurrent)
        self.create_service(Trigger, "resume", self._on_resume)
        for qos in (10, qos_profile_sensor_data):  # one cannot lose it, the other hears any publisher
            self.subscribe(Bool, "stop", self._on_stop_topic, qos)
        self.serve(Begin, "controller/begin", self._begin)
        self.serve(Measure, "controller/measure", self._measure)
        self.serve(Brake, "controller/brake", self._brake)
        self.create_service(Trigger, "controller/hold", self._on_hold, callback_group=self.concurrent)
        self.serve_action(ExecuteChunk, "controller/execute_chunk", self._start_chunk, self._cancel_chunk)
        if self.on_wall_clock:
            self._peers = Peers(self, ["arbiter"])
            self._timer = self.watch(TICK_S, self._tick)

    def _announce(self, latch: Fault | None) -> None:
        self._stopped.publish(String(data=str(latch or "")))
        self.set_problem("latch", str(latch or ""))
        if self._limits.enabled and isinstance(latch, ArmFault):
            self.get_logger().error(str(latch))

    async def _on_stop(self, _: Any, response: Any) -> Any:
        self._supervisor.trip(Stopped(STOP_REQUESTED))
        return await self._answer_at_rest(response, "stopped until `resume` is called")

    def _on_stop_topic(self, message: Any) -> None:
        if message.data:
            self._supervisor.trip(Stopped(STOP_REQUESTED))

    async def _on_hold(self, _: Any, response: Any) -> Any:
        self._supervisor.release()
        return await self._answer_at_rest(response, "")

    async def _answer_at_rest(self, response: Any, message: str) -> Any:
        def await_rest() -> Fields:
            self._supervisor.await_rest()
            return {"message": message}

        fields = await self.queue(await_rest)
        response.success, response.message = "failure" not in fields, fields["message"]
        return response

    def _on_resume(self, _: Any, response: Any) -> Any:
        obstacle = self._supervisor.resume()
        response.success = not obstacle
        response.message = obstacle or f"armed, at {self._drive.speed:.0%} speed"
        return response

    def _tick(self) -> None:
        now_s = time.monotonic()
        late_s = now_s - (self._due_s or now_s)
        self._lateness_s.append(late_s)
        self._due_s = now_s + self._timer.time_until_next_call() / 1e9
        in_episode = self._supervisor.held is None
        if in_episode and late_s > self._limits.node_timeout_s:
            # A node that wakes from a freeze must not carry on with what it had decided before.
            self._supervisor.trip(ArmFault(f"the controller node stood still for {late_s:.1f} s"))
        # What arrived during a long delay is still in the queues, so the next tick judges instead.
        self._skipped_tick = late_s > self._limits.joints_timeout_s / 2 and not self._skipped_tick
        if self._skipped_tick:
            return
        lost = self._peers.lost()
        if in_episode and lost:
            self._supervisor.trip(ArmFault(lost.message))
        self._supervisor.tick()

    def _begin(self, _: Any) -> Fields:
        if not self._limits.enabled:  # the bridge starts when we do
            self.poll(lambda: not self._drive.missing(), self._limits.startup_timeout_s)
        return {"setpoint": to_message(self._supervisor.begin())}

    def _measure(self, _: Any) -> Fields:
        with self._supervisor.working():
            reading = self._drive.read()
            arms = list(map(to_message, self._controller.state(reading)))
            return {"tick": self._controller.tick, "stamp_ns": reading.stamp_ns, "arms": arms}

    def _brake(self, _: Any) -> Fields:
        with self._supervisor.working():
            return {"receipt": to_message(self._controller.brake())}

    def _start_chunk(self, goal: Any) -> Any:
        def execute() -> Fields:
            if goal.is_cancel_requested:
                raise Stopped("the chunk was cancelled")
            chunk = _runnable(from_message(Chunk, goal.request.chunk))
            with self._supervisor.working():
                return {"receipt": to_message(self._controller.execute(chunk))}

        return self.queue(execute)

    def _cancel_chunk(self, _: Any) -> None:
        self._supervisor.hold()

    def health(self) -> dict[str, str]:
        self.set_problem("driver", self._drive.missing())
        values = {"state": self._state(), "speed": f"{self._drive.speed:g}"}
        if self._lateness_s:
            values["tick lateness, 99th percentile (ms)"] = f"{np.quantile(self._lateness_s, 0.99) * 1e3:.2f}"
        if isinstance(self._drive, PacedDrive):
            with contextlib.suppress(ArmFault):
                for gripper, width_m in zip(self._drive.grippers, self._drive.read().widths_m, strict=True):
                    values[gripper.name] = gripper.state(width_m)
        return values

    def _state(self) -> str:
        if self._supervisor.stopping:
            return "stopping"
        if self._supervisor.latch:
            return "stopped"
        return "moving" if self._drive.moving else "ready"

    def close(self) -> None:
        """Between episodes the arm may be another client's, and is left alone."""
        if self._supervisor.held is None:
            self._supervisor.hold()
        if self._limits.enabled and self._supervisor.stopping:
            self.checks.clear()  # the signal that ends this node must not end the wait
            self._supervisor.await_rest()


def _runnable(chunk: Chunk) -> Chunk:
    """The paths are what runs, and a client need not have given their rows."""
    try:
        return chunk.along(chunk.paths)
    except ValueError:
        raise BadInput("a Chunk needs a path for each arm, with equally many poses and widths") from None


if __name__ == "__main__":
    run_node(ControllerNode)
