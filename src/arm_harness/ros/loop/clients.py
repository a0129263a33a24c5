"""The episode loop's student, teacher and simulated world, each a client of another node."""

import contextlib
import json
import time
from dataclasses import replace

from arm_harness_ros.action import Propose, Review
from arm_harness_ros.srv import GetOutcome, ResetScene, ResetStudent
from rcl_interfaces.srv import GetParameters

from arm_harness.errors import ArmFault, Fault, StudentError, TeacherError
from arm_harness.harness.plant import Loaded, Outcome
from arm_harness.observation import Observation
from arm_harness.ros.nodes.base import HarnessNode
from arm_harness.ros.wire.calls import ActionCaller, SentGoal, ServiceCaller
from arm_harness.ros.wire.convert import from_message, to_message
from arm_harness.student.contract import Action
from arm_harness.teacher.contract import UNREPORTED, Answer
from arm_harness.teacher.request import Request

GRACE_S = 3.0
"""The student's and the teacher's nodes keep their own deadlines. This much later we give up on the node."""


class RosStudent:
    def __init__(self, node: HarnessNode) -> None:
        self._timeout_s = node.settings.student.timeout_s + GRACE_S
        self._reset = ServiceCaller(node, ResetStudent, "student/reset", StudentError)
        self._propose = ActionCaller(node, Propose, "student/propose", StudentError, eager=True)
        self.servers = [self._reset, self._propose]
        self.instruction = ""
        """A goal's, in place of the task's own, which is all that the student's node knows."""

    def reset(self) -> None:
        self._reset.call(self._timeout_s)

    def infer(self, observation: Observation) -> Action:
        told = replace(observation, instruction=observation.instruction or self.instruction)
        goal = self._propose.send(observation=to_message(told))
        return from_message(Action, self._propose.result(goal, self._timeout_s).action)


class RosTeacher:
    def __init__(self, node: HarnessNode) -> None:
        self._node = node
        self._review = ActionCaller(node, Review, "teacher_gateway/review", TeacherError, eager=True)
        self.servers = [self._review]

    def submit(self, request: Request) -> "RosCall":
        return RosCall(self._node, self._review, self._review.send(request=to_message(request)), request.id)


class RosCall:
    """Its first outcome is final: an answer that comes after the deadline or a cancel is never seen."""

    def __init__(self, node: HarnessNode, review: ActionCaller, goal: SentGoal, request_id: int) -> None:
        self._node, self._review, self._goal, self._id = node, review, goal, request_id
        self._timeout_s = node.settings.teacher.timeout_s + GRACE_S
        self._deadline = time.monotonic() + self._timeout_s
        self._answer: Answer | None = None
        with contextlib.suppress(TeacherError):  # `poll` reports it
            review.await_acceptance(goal, self._timeout_s)

    def poll(self, wait_s: float) -> Answer | None:
        left_s = self._deadline - time.monotonic()
        if self._answer is None and self._node.wait(lambda: self._goal.ended, min(wait_s, left_s)):
            try:
                self._answer = from_message(Answer, self._review.result(self._goal, 0.0).answer)
            except TeacherError as error:
                self._give_up(str(error))
        elif left_s <= wait_s:
            self._give_up(f"{self._review.name} did not answer within {self._timeout_s:g} s")
        return self._answer

    def cancel(self) -> None:
        self._give_up("the call was cancelled")

    def _give_up(self, error: str) -> None:
        self._answer = self._answer or Answer(self._id, None, UNREPORTED, error)
        self._goal.cancel()


class RosLoaded:
    """What the student's and the teacher's nodes have loaded, by their parameter `loaded`."""

    def __init__(self, node: HarnessNode) -> None:
        names = [f"{name}/get_parameters" for name in ("student", "teacher_gateway")]
        self.servers = [ServiceCaller(node, GetParameters, name, Fault) for name in names]

    def ask(self) -> Loaded:
        """A user's own node need not say, and nor does one that is gone. Its trust is then checked first."""
        loaded: dict[str, str] = {}
        for server in self.servers:
            with contextlib.suppress(Fault, ValueError, TypeError):
                for value in server.greet(GRACE_S, names=["loaded"]).values:
                    loaded |= json.loads(value.string_value)
        return loaded


class SimulatedWorld:
    def __init__(self, node: HarnessNode) -> None:
        self._node = node
        self._reset = ServiceCaller(node, ResetScene, "simulator/reset", ArmFault)
        self._outcome = ServiceCaller(node, GetOutcome, "simulator/outcome", ArmFault)
        self.servers = [self._reset, self._outcome]

    def reset(self, seed: int) -> None:
        self._reset.call(seed=seed)

    def outcome(self) -> Outcome:
        return from_message(Outcome, self._outcome.call().outcome)
