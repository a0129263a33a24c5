"""The student node: it proposes a chunk for each observation."""

import json
from typing import Any

from arm_harness_ros.action import Propose
from arm_harness_ros.srv import ResetStudent
from rclpy.parameter import Parameter

from arm_harness.observation import Observation
from arm_harness.ros.nodes.base import Fields, HarnessNode
from arm_harness.ros.nodes.process import run_node
from arm_harness.ros.wire.convert import from_message, to_message
from arm_harness.run.identity import server_of, student_files
from arm_harness.run.students import make_student
from arm_harness.settings.task import load_task


class StudentNode(HarnessNode):
    def __init__(self) -> None:
        super().__init__("student")
        task = load_task(self.settings.task)
        self._files = student_files(self.settings, task.student)
        self._policy = make_student(self.settings, task, self.robot)
        self.declare_parameter("loaded", json.dumps(self._files))
        self.serve(ResetStudent, "student/reset", self._reset)
        self.serve_action(Propose, "student/propose", self._start_proposal)

    def _reset(self, _: Any) -> Fields:
        self._policy.reset()
        self.set_parameters(
            [Parameter("loaded", value=json.dumps({**self._files, **server_of(self._policy)}))]
        )
        return {}

    def _propose(self, request: Any) -> Fields:
        action = self._policy.infer(from_message(Observation, request.observation))
        return {"action": to_message(action)}

    def _start_proposal(self, goal: Any) -> Any:
        return self.queue(lambda: self._propose(goal.request))

    def health(self) -> dict[str, str]:
        return {"backend": self.settings.student.backend}


if __name__ == "__main__":
    run_node(StudentNode)
