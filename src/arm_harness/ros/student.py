"""The student node: it proposes a chunk for each observation."""

from typing import Any

from arm_harness_ros.action import Propose
from arm_harness_ros.srv import ResetStudent

from arm_harness.app.students import make_student
from arm_harness.core.observation import Observation
from arm_harness.ros.base import Fields, HarnessNode, run_node
from arm_harness.ros.convert import to_message
from arm_harness.settings.task import load_task


class StudentNode(HarnessNode):
    def __init__(self) -> None:
        super().__init__("student")
        self._policy = make_student(self.settings, load_task(self.settings.task), self.robot)
        self.serve(ResetStudent, "student/reset", self._reset)
        self.serve_action(Propose, "student/propose", lambda goal: self.queue(lambda: self._propose(goal)))

    def _reset(self, _: Any) -> Fields:
        self._policy.reset()
        return {}

    def _propose(self, goal: Any) -> Fields:
        return {"action": to_message(self._policy.infer(self.decode(Observation, goal.request.observation)))}

    def health(self) -> dict[str, str]:
        return {"backend": self.settings.student.backend}


if __name__ == "__main__":
    run_node(StudentNode)
