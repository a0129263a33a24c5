"""The built-in student: a behaviour-cloned network over keypoints, run with ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnxruntime

from arm_harness.core.brief import Brief
from arm_harness.core.errors import BadInput, one_line
from arm_harness.core.observation import Observation
from arm_harness.core.policy import Action
from arm_harness.robot.profile import Robot
from arm_harness.tabletop.student.keypoints import FRONT_END_VERSION, FrontEnd


class NetworkPolicy:
    def __init__(self, weights: Path, brief: Brief, robot: Robot) -> None:
        if not weights.is_file():
            raise BadInput(f"no student at {weights}; make one with: arm-harness train --task TASK")
        if not brief.goals:
            raise BadInput("the built-in student needs a task with goals")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])
        except Exception as error:
            raise BadInput(f"{weights} is not an ONNX model: {one_line(error, 120)}") from error
        if self._session.get_modelmeta().custom_metadata_map.get("front_end") != str(FRONT_END_VERSION):
            raise BadInput(
                f"{weights} is not from this version's `train`; other models need student.backend=onnx"
            )
        self._front_end = FrontEnd(brief, robot)
        self._open_width_m = brief.open_width_m

    def infer(self, observation: Observation) -> Action:
        features, keypoints = self._front_end(observation)
        moves, shut, done = self._session.run(None, {"features": features})
        offsets = np.zeros((len(moves), 6))
        offsets[:, [0, 1, 2, 5]] = moves
        return Action(
            offsets, np.where(shut > 0, 0.0, self._open_width_m), bool(done[0] > 0), "tool", keypoints
        )

    def reset(self) -> None:
        """The network has no state."""
