"""The episode loop's arm over ROS: the controller node and the cameras, watched while an episode runs."""

import time
from typing import Any

from arm_harness_ros.action import ExecuteChunk
from arm_harness_ros.srv import Begin, Brake, Measure
from std_msgs.msg import String
from std_srvs.srv import Trigger

from arm_harness.control.chunk import MAX_CHUNK_STEPS, TICK_S, Chunk, Receipt, Setpoint
from arm_harness.control.progress import SLOWEST_RATE
from arm_harness.errors import ArmFault, Fault, Stopped, StudentError, TeacherError
from arm_harness.observation import ArmState, Observation
from arm_harness.ros.graph import node_names
from arm_harness.ros.loop.cameras import Cameras
from arm_harness.ros.nodes.base import LATCHED, HarnessNode
from arm_harness.ros.nodes.peers import Peers
from arm_harness.ros.nodes.report import STOP_REQUESTED
from arm_harness.ros.wire.calls import ANSWER_S, ActionCaller, ServiceCaller
from arm_harness.ros.wire.convert import from_message, to_message

CAPTURE_TRIES = 5
WATCH_S = 0.1
LATE_START_S = 2.0
HOLD_ANSWER_S = 0.5
_LOSSES = {"student": StudentError, "teacher_gateway": TeacherError}


class RosArm:
    def __init__(self, node: HarnessNode) -> None:
        self._node, self._limits = node, node.settings.hardware
        self.cameras = Cameras(node)
        self._begin = ServiceCaller(node, Begin, "controller/begin", ArmFault)
        self._measure = ServiceCaller(node, Measure, "controller/measure", ArmFault)
        self._brake = ServiceCaller(node, Brake, "controller/brake", ArmFault)
        self._hold = ServiceCaller(node, Trigger, "controller/hold", ArmFault)
        self._execute = ActionCaller(node, ExecuteChunk, "controller/execute_chunk", ArmFault, eager=True)
        self.servers: list[ServiceCaller | ActionCaller] = [
            self._begin,
            self._measure,
            self._brake,
            self._hold,
            self._execute,
        ]
        self._capture: ServiceCaller | None = None
        self.stopped: str | None = None
        """Why the controller is latched, empty when it is not, and None until it has said."""
        self.stop_failure = ""
        """Why the last episode's stop was not confirmed, or an empty string."""
        self._moving = self._begun = self._suspected = False
        self._fault: Fault | None = None
        self._motion_s = ANSWER_S
        node.subscribe(String, "stopped", self._hear_stopped, LATCHED)
        node.checks.append(self._check)
        if node.on_wall_clock:
            # The controller judges progress. This only bounds the wait for one that no longer judges.
            speed = self._limits.speed if self._limits.enabled else 1.0
            self._motion_s += MAX_CHUNK_STEPS * TICK_S / speed / SLOWEST_RATE**2
            self._peers = Peers(node, set(node_names(node.settings)) - {"arbiter"})
            node.watch(WATCH_S, self._watch)
        else:
            self._capture = ServiceCaller(node, Trigger, "simulator/capture", ArmFault)
            self.servers.append(self._capture)

    def _hear_stopped(self, message: Any) -> None:
        self.stopped = message.data

    def missing(self) -> str:
        """What an episode must still wait for, or an empty string."""
        self.cameras.connect()
        if self.stopped is None:
            return "the controller has not said whether it is stopped"
        if not self._node.on_wall_clock:
            return self.cameras.unconnected()
        lost = self._peers.lost()
        return lost.message if lost else self.cameras.unheard()

    def await_late_requests(self) -> None:
        """DDS repeats a request that a frozen controller missed, seconds after it thaws. That must not land
        in the next episode. A controller that has restarted never gets it, and so never answers."""
        self._node.wait(lambda: all(server.is_idle() for server in self.servers), ANSWER_S)

    def _watch(self) -> None:
        lost, silent = self._peers.lost(), self.cameras.silent()
        # Twice in a row: after this process has been busy, the news may still be in its queues.
        if self._begun and self._suspected:
            if lost:
                self._fault = _LOSSES.get(lost.node, ArmFault)(lost.message)
            elif silent:
                self._fault = ArmFault(silent)
        self._suspected = bool(lost or silent)

    def _check(self) -> None:
        """Ends whichever wait the loop is in, a teacher call included."""
        if self._begun and self.stopped:
            raise (Stopped if self.stopped == STOP_REQUESTED else ArmFault)(self.stopped)
        if self._begun and self._fault:
            raise self._fault.with_traceback(None)

    def begin(self) -> Setpoint:
        if self._limits.enabled:  # the operator has just said "ready", and must not meet a late start
            answer = self._begin.call(self._limits.stop_timeout_s + LATE_START_S)
        else:
            answer = self._begin.call(self._limits.startup_timeout_s + ANSWER_S)
        self._node.wait(lambda: not self.stopped, LATE_START_S)  # a resume's message may trail this answer
        self._moving, self._begun, self._fault = False, True, None
        return from_message(Setpoint, answer.setpoint)

    def observe(self) -> Observation:
        capture = self._capture.send() if self._capture else None
        measured = self._measure.call()
        if capture:
            images = self._captured(capture, measured.stamp_ns)
        else:
            # While chunks flow there is no time to wait for a frame. At rest, the images must show the rest.
            skew_ns = int(self._limits.max_skew_s * 1e9) if self._moving else 0
            waited_from_s = time.monotonic()
            images = self.cameras.take(measured.stamp_ns - skew_ns, self._limits.image_timeout_s)
            if time.monotonic() - waited_from_s > self._limits.max_skew_s:
                measured = self._measure.call()
        arms = tuple(from_message(ArmState, arm) for arm in measured.arms)
        return Observation(id=0, tick=measured.tick, stamp_ns=measured.stamp_ns, arms=arms, images=images)

    def _captured(self, capture: Any, stamp_ns: int) -> Any:
        """Rendering changes nothing, so what was sent before DDS had matched us can be asked for again."""
        assert self._capture is not None
        self._capture.answer(capture)
        for _ in range(CAPTURE_TRIES):
            try:
                return self.cameras.take(stamp_ns, ANSWER_S / CAPTURE_TRIES / 2)
            except ArmFault:
                self._capture.call()
        return self.cameras.take(stamp_ns, ANSWER_S / 2)

    def execute(self, chunk: Chunk) -> Receipt:
        return self._receipt(
            self._execute.result(self._execute.send(chunk=to_message(chunk)), self._motion_s)
        )

    def brake(self) -> Receipt:
        return self._receipt(self._brake.call(self._motion_s))

    def _receipt(self, answer: Any) -> Receipt:
        receipt = from_message(Receipt, answer.receipt)
        self._moving = receipt.commanded.moving
        return receipt

    def stop(self) -> None:
        self._begun = False
        holding = self._hold.send()
        if self._node.wait(holding.done, self._limits.stop_timeout_s + HOLD_ANSWER_S, checked=False):
            self.stop_failure = "" if holding.result().success else holding.result().message
        else:
            self.stop_failure = "THE STOP IS NOT CONFIRMED: the controller node did not answer"
