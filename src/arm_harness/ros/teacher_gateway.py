"""The teacher gateway: the only process that talks to a model provider, or needs its key."""

import json
import threading
from typing import Any

from arm_harness_ros.action import Review
from rclpy.task import Future

from arm_harness.errors import HarnessError
from arm_harness.ros.nodes.base import HarnessNode
from arm_harness.ros.nodes.process import run_node
from arm_harness.ros.nodes.report import failure_fields
from arm_harness.ros.wire.convert import from_message, to_message
from arm_harness.run.identity import teacher_files
from arm_harness.run.setup import Setup
from arm_harness.run.teachers import check_teacher_can_review, make_teacher
from arm_harness.teacher.contract import Call
from arm_harness.teacher.request import Request


class TeacherGateway(HarnessNode):
    def __init__(self) -> None:
        super().__init__("teacher_gateway")
        check_teacher_can_review(Setup.load(self.settings))
        self.declare_parameter("loaded", json.dumps(teacher_files(self.settings)))
        self._teacher = make_teacher(self.settings)
        self._calls: dict[bytes, Call] = {}
        self.serve_action(Review, "teacher_gateway/review", self._submit, self._cancel)

    def _submit(self, goal: Any) -> Any:
        future, key = Future(), bytes(goal.goal_id.uuid)
        try:
            call = self._calls[key] = self._teacher.submit(from_message(Request, goal.request.request))
        except HarnessError as error:
            self.resolve(future, failure_fields(error))
            return future

        def finish() -> None:
            answer = None
            while answer is None:
                answer = call.poll(self.settings.teacher.timeout_s)
            del self._calls[key]
            self.resolve(future, {"answer": to_message(answer)})

        if call.poll(0.0):
            finish()
        else:
            threading.Thread(target=finish, daemon=True).start()
        return future

    def _cancel(self, goal: Any) -> None:
        call = self._calls.get(bytes(goal.goal_id.uuid))
        if call:
            call.cancel()

    def health(self) -> dict[str, str]:
        return {"provider": self.settings.teacher.provider, "calls in flight": str(len(self._calls))}


if __name__ == "__main__":
    run_node(TeacherGateway)
