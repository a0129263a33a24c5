"""The teacher gateway: the only process that talks to a model provider, or needs its key."""

import threading
from typing import Any

from arm_harness_ros.action import Review
from rclpy.task import Future

from arm_harness.app.teachers import make_teacher
from arm_harness.core.errors import HarnessError
from arm_harness.core.request import Request
from arm_harness.core.review import Call
from arm_harness.ros.base import HarnessNode, run_node
from arm_harness.ros.convert import to_message
from arm_harness.ros.report import failure_fields


class TeacherGateway(HarnessNode):
    def __init__(self) -> None:
        super().__init__("teacher_gateway")
        self._teacher = make_teacher(self.settings)
        self._calls: dict[bytes, Call] = {}
        self.serve_action(Review, "teacher_gateway/review", self._submit, self._cancel)

    def _submit(self, goal: Any) -> Any:
        future, key = Future(), bytes(goal.goal_id.uuid)
        try:
            call = self._calls[key] = self._teacher.submit(self.decode(Request, goal.request.request))
        except HarnessError as error:
            self.resolve(future, failure_fields(error))
            return future

        def finish() -> None:
            while (answer := call.poll(self.settings.teacher.timeout_s)) is None:
                pass
            del self._calls[key]
            self.resolve(future, {"answer": to_message(answer)})

        if call.poll(0.0):
            finish()
        else:
            threading.Thread(target=finish, daemon=True).start()
        return future

    def _cancel(self, goal: Any) -> None:
        if call := self._calls.get(bytes(goal.goal_id.uuid)):
            call.cancel()

    def health(self) -> dict[str, str]:
        return {"provider": self.settings.teacher.provider, "calls in flight": str(len(self._calls))}


if __name__ == "__main__":
    run_node(TeacherGateway)
