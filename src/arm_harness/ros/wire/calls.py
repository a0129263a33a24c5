"""Service and action clients whose every wait has a deadline, and whose errors name the server."""

import math
import uuid
from collections.abc import Callable
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.action.client import ClientGoalHandle
from unique_identifier_msgs.msg import UUID

from arm_harness.errors import Fault
from arm_harness.ros.nodes.base import HarnessNode
from arm_harness.ros.nodes.report import failure_error

ANSWER_S = 10.0
"""For an answer that takes milliseconds. Shorter gives false faults on a loaded machine."""
RETRY_S = 1.0


def checked(answer: Any) -> Any:
    """Raises the error that one of our servers put in its answer."""
    if getattr(answer, "failure", ""):
        raise failure_error(answer.failure, answer.message)
    return answer


class ServiceCaller:
    def __init__(self, node: HarnessNode, kind: Any, name: str, error: type[Fault]) -> None:
        self._node, self._kind, self._error = node, kind, error
        self._client = node.create_client(kind, name)
        self.name: str = node.resolve_service_name(name)
        self._last: Any = None

    def is_ready(self) -> bool:
        return bool(self._client.service_is_ready())

    def is_idle(self) -> bool:
        """Whether the last request was answered, even one that we had given up on."""
        return self._last is None or bool(self._last.done())

    def send(self, **fields: Any) -> Any:
        self._last = self._client.call_async(self._kind.Request(**fields))
        return self._last

    def answer(self, future: Any, timeout_s: float = ANSWER_S) -> Any:
        if not self._node.wait(future.done, timeout_s):
            raise self._error(f"{self.name} did not answer within {timeout_s:g} s")
        return checked(future.result())

    def call(self, timeout_s: float = ANSWER_S, **fields: Any) -> Any:
        return self.answer(self.send(**fields), timeout_s)

    def greet(self, timeout_s: float, **fields: Any) -> Any:
        """For a call that may be repeated. We can discover a server before it discovers us, and it then drops
        its answer. Once it has answered this client, it also knows all that this node created earlier."""
        for _ in range(math.ceil(timeout_s / RETRY_S)):
            future = self.send(**fields)
            if self._node.wait(future.done, RETRY_S):
                return checked(future.result())
            self._client.remove_pending_request(future)
        raise self._error(f"{self.name} did not answer within {timeout_s:g} s")

    def close(self) -> None:
        self._node.destroy_client(self._client)


class SentGoal:
    """A goal that has been sent. Cancelling works even before the server has answered."""

    def __init__(self, sent: Any, early_outcome: Any = None) -> None:
        self._handle: Any = None
        self._outcome: Any = None
        self._early_outcome = early_outcome
        self._cancel_wanted = False
        sent.add_done_callback(self._answered)

    def _answered(self, sent: Any) -> None:
        self._handle = sent.result()
        if not self.accepted:
            return
        if self._early_outcome:
            self._early_outcome.add_done_callback(self._answered_early)
        else:
            self._outcome = self._handle.get_result_async()
        if self._cancel_wanted:
            self.cancel()

    def _answered_early(self, outcome: Any) -> None:
        """A request that overtook its goal is made again."""
        overtook = outcome.result().status == GoalStatus.STATUS_UNKNOWN
        self._outcome = self._handle.get_result_async() if overtook else outcome

    @property
    def answered(self) -> bool:
        return self._handle is not None

    @property
    def id(self) -> bytes:
        """Empty until the server has answered."""
        return bytes(self._handle.goal_id.uuid) if self.answered else b""

    @property
    def accepted(self) -> bool:
        return self.answered and bool(self._handle.accepted)

    @property
    def ended(self) -> bool:
        return self.answered and (not self.accepted or bool(self._outcome and self._outcome.done()))

    @property
    def status(self) -> int:
        """Once it has ended."""
        return int(self._outcome.result().status if self.accepted else GoalStatus.STATUS_UNKNOWN)

    @property
    def result(self) -> Any:
        return self._outcome.result().result

    def cancel(self) -> None:
        self._cancel_wanted = True
        if self.accepted and not self.ended:
            self._handle.cancel_goal_async()


class ActionCaller:
    """An `eager` one asks for the result along with the goal. That saves a round trip, and the result cannot
    expire while this process is busy. It may lose feedback, which rclpy drops once any result has come."""

    def __init__(
        self, node: HarnessNode, kind: Any, name: str, error: type[Fault], *, eager: bool = False
    ) -> None:
        self._node, self._kind, self._error, self._eager = node, kind, error, eager
        self._client = ActionClient(node, kind, name)
        self.name: str = node.resolve_topic_name(name)
        self._last: SentGoal | None = None

    def is_ready(self) -> bool:
        return bool(self._client.server_is_ready())

    def is_idle(self) -> bool:
        """Whether the last goal has ended, even one that we had given up on."""
        return self._last is None or self._last.ended

    def send(self, feedback: Callable[[Any], None] | None = None, **fields: Any) -> SentGoal:
        goal_id = UUID(uuid=list(uuid.uuid4().bytes))
        sent = self._client.send_goal_async(self._kind.Goal(**fields), feedback, goal_id)
        early = ClientGoalHandle(self._client, goal_id, None).get_result_async() if self._eager else None
        self._last = SentGoal(sent, early)
        return self._last

    def await_acceptance(self, goal: SentGoal, timeout_s: float = ANSWER_S) -> None:
        self._await(goal, lambda: goal.answered, timeout_s)
        if not goal.accepted:
            raise self._error(f"{self.name} rejected the goal")

    def result(self, goal: SentGoal, timeout_s: float) -> Any:
        self._await(goal, lambda: goal.ended, timeout_s)
        if goal.status == GoalStatus.STATUS_UNKNOWN:
            raise self._error(f"{self.name} rejected or forgot the goal")
        return checked(goal.result)

    def _await(self, goal: SentGoal, done: Callable[[], bool], timeout_s: float) -> None:
        try:
            if not self._node.wait(done, timeout_s):
                raise self._error(f"{self.name} did not answer within {timeout_s:g} s")
        except Fault:
            goal.cancel()
            raise
