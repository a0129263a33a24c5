"""The controller node: it gates and runs chunks, watches the arm at 20 Hz, and owns the one stop."""

import contextlib
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from arm_harness_ros.action import ExecuteChunk
from arm_harness_ros.srv import Begin, Brake, Measure
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Bool, String
from std_srvs.srv import Trigger

from arm_harness.control.controller import Controller
from arm_harness.core.chunk import TICK_S, Chunk
from arm_harness.core.errors import ArmFault, Fault, Stopped
from arm_harness.ros.actuators import RosActuators
from arm_harness.ros.base import LATCHED, Fields, HarnessNode, run_node
from arm_harness.ros.convert import to_message
from arm_harness.ros.drives import LockstepDrive, WallDrive
from arm_harness.ros.health import Peers
from arm_harness.ros.report import STOP_REQUESTED

DISARMED = "disarmed until `resume` is called"
SETTLE_S = 0.25
"""So soon after a stop, a resume may be an older message, or somebody may still be holding the button."""


class ControllerNode(HarnessNode):
    def __init__(self) -> None:
        super().__init__("controller")
        self._actuators = RosActuators(self)
        self._drive = (WallDrive if self.on_wall_clock else LockstepDrive)(self, self._actuators)
        self._controller = Controller(self.robot, self._drive, self._drive)
        self._latch: Fault | None = None
        """Set by a stop or a fault, and cleared only by `resume`."""
        self._held: Fault | None = Stopped("no episode has begun")
        """Set by any halt, and cleared only by `begin`, which plans afresh from the measured joints."""
        self._lateness_s: deque[float] = deque(maxlen=1200)
        self._due_s = self._tripped_s = 0.0
        self._stopped = self.publisher(String, "stopped", LATCHED)
        self._set_latch(Stopped(DISARMED) if self.settings.hardware.enabled else None)

        self.create_service(Trigger, "stop", self._on_stop)
        self.create_service(Trigger, "resume", self._on_resume)
        for qos in (10, qos_profile_sensor_data):  # one cannot lose it, the other hears any publisher
            self.subscribe(Bool, "stop", self._on_stop_topic, qos)
        self.serve(Begin, "controller/begin", self._begin)
        self.serve(Measure, "controller/measure", self._measure)
        self.serve(Brake, "controller/brake", self._brake)
        self.create_service(Trigger, "controller/hold", self._on_hold)
        self.serve_action(ExecuteChunk, "controller/execute_chunk", self._start_chunk, lambda _: self._hold())
        if self.on_wall_clock:
            self._peers = Peers(self, ["arbiter"])
            self._timer = self.create_timer(TICK_S, self._tick)

    def _halt(self, cause: Fault) -> None:
        """The one stop routine. The running job, if any, ends with `cause` at its next wait."""
        self._drive.halt()
        self._held = cause

    def _hold(self) -> None:
        self._halt(self._latch or Stopped("the arm was told to hold"))

    def _trip(self, cause: Fault) -> None:
        self._halt(self._latch or cause)
        self._tripped_s = time.monotonic()
        if self._latch is None:
            self._set_latch(cause)

    def _set_latch(self, cause: Fault | None) -> None:
        self._latch = cause
        self._stopped.publish(String(data=str(cause or "")))
        self.set_problem("latch", str(cause or ""))

    def _on_stop(self, _: Any, response: Any) -> Any:
        self._trip(Stopped(STOP_REQUESTED))
        response.success, response.message = True, "stopped until `resume` is called"
        return response

    def _on_stop_topic(self, message: Any) -> None:
        if message.data:
            self._trip(Stopped(STOP_REQUESTED))

    def _on_hold(self, _: Any, response: Any) -> Any:
        self._hold()
        response.success = True
        return response

    def _on_resume(self, _: Any, response: Any) -> Any:
        just_stopped = time.monotonic() - self._tripped_s < SETTLE_S
        obstacle = "a stop has only just arrived" if just_stopped else self._missing()
        if not obstacle:
            self._set_latch(None)
        response.success = not obstacle
        response.message = obstacle or f"armed, at {self._drive.speed:.0%} speed"
        return response

    def _missing(self) -> str:
        return self._actuators.missing() or self._drive.missing()

    def _tick(self) -> None:
        now_s = time.monotonic()
        self._lateness_s.append(late_s := now_s - (self._due_s or now_s))
        self._due_s = now_s + self._timer.time_until_next_call() / 1e9
        if self._held:
            return
        try:
            # A node that wakes from a freeze must not carry on with what it had decided before.
            if late_s > self.settings.hardware.node_timeout_s:
                raise ArmFault(f"the controller node stood still for {late_s:.1f} s")
            if lost := self._peers.lost():
                raise ArmFault(lost[1])
            self._actuators.watch()
            self._drive.watch()
        except ArmFault as fault:
            self._trip(fault)

    def _guarded(self, job: Callable[[], Fields]) -> Fields:
        """Runs a job that needs a begun episode. A halt ends it, and a fault of its own latches."""

        def check() -> None:
            if self._held:
                raise self._held.with_traceback(None)

        check()
        try:
            with self.checking(check):
                return job()
        except ArmFault as fault:
            if not self._held:
                self._trip(fault)
            raise

    def _begin(self, _: Any) -> Fields:
        if not self.poll(lambda: not self._missing(), self.settings.hardware.startup_timeout_s):
            raise ArmFault(self._missing())
        self._hold()
        self._actuators.await_halt()
        if self._latch:
            raise self._latch.with_traceback(None)
        self._held = None

        def begin() -> Fields:
            self._drive.refresh()
            return {"setpoint": to_message(self._controller.begin())}

        return self._guarded(begin)

    def _measure(self, _: Any) -> Fields:
        def measure() -> Fields:
            reading = self._drive.read()
            arm = to_message(self._controller.state(reading))
            return {"tick": self._controller.tick, "stamp_ns": reading.stamp_ns, "arm": arm}

        return self._guarded(measure)

    def _brake(self, _: Any) -> Fields:
        return self._guarded(lambda: {"receipt": to_message(self._controller.brake())})

    def _start_chunk(self, goal: Any) -> Any:
        def execute() -> Fields:
            chunk = self.decode(Chunk, goal.request.chunk)
            return {"receipt": to_message(self._controller.execute(chunk))}

        return self.queue(lambda: self._guarded(execute))

    def health(self) -> dict[str, str]:
        self.set_problem("driver", self._missing())
        state = "stopped" if self._latch else "moving" if self._drive.moving else "ready"
        values = {"state": state, "speed": f"{self._drive.speed:g}"}
        if self._lateness_s:
            late_s = sorted(self._lateness_s)
            values["tick lateness, 99th percentile (ms)"] = f"{late_s[len(late_s) * 99 // 100] * 1e3:.2f}"
            with contextlib.suppress(ArmFault):
                values["gripper"] = self._actuators.grasp(self._drive.read().width_m)
        return values

    def close(self) -> None:
        self._hold()
        self._actuators.await_halt(timeout_s=0.5)


if __name__ == "__main__":
    run_node(ControllerNode)
