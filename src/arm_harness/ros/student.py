"""The student node: it proposes a chunk for each observation."""

from typing import Any

from arm_harness_ros.action import Propose
from arm_harness_ros.srv import ResetStudent

from arm_harness.observation import Observation
from arm_harness.ros.base import Fields, HarnessNode, run_node
from arm_harness.ros.convert import to_message
from arm_harness.student.factory import make_student
from arm_harness.task import load_task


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
