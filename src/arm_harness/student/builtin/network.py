"""The built-in student: a behaviour-cloned network over keypoints, run with ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnxruntime

from arm_harness.brief import Brief
from arm_harness.errors import BadInput, one_line
from arm_harness.observation import Observation
from arm_harness.robot.profile import Robot
from arm_harness.student.builtin.keypoints import FRONT_END_VERSION, FrontEnd
from arm_harness.student.contract import Action

MOVE_COLUMNS = [0, 1, 2, 5]
"""The columns of an Action's offsets that the network fills: x, y, z and the turn about the vertical."""


class NetworkPolicy:
    def __init__(self, weights: Path, brief: Brief, robot: Robot) -> None:
        self._session = _open(weights)
        self._front_end = FrontEnd(brief, robot)
        self._open_width_m = brief.open_width_m
        if self._session.get_inputs()[0].shape[1] != self._front_end.width:
            raise BadInput(f"{weights} was trained on a task with another number of 'standing' goals")

    def infer(self, observation: Observation) -> Action:
        features, keypoints = self._front_end(observation)
        moves, shut, done = self._session.run(None, {"features": features})
        offsets = np.zeros((len(moves), 6))
        offsets[:, MOVE_COLUMNS] = moves
        widths_m = np.where(shut > 0, 0.0, self._open_width_m)
        return Action(offsets, widths_m, done=bool(done[0] > 0), keypoints=keypoints)

    def reset(self) -> None:
        """The network has no state."""


def _open(weights: Path) -> onnxruntime.InferenceSession:
    if not weights.is_file():
        raise BadInput(f"no student at {weights}; make one with: arm-harness train --task TASK")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors have no common base
        raise BadInput(f"{weights} is not an ONNX model: {one_line(error, 120)}") from error
    if session.get_modelmeta().custom_metadata_map.get("front_end") != str(FRONT_END_VERSION):
        raise BadInput(
            f"{weights} is not from this version's `train`; other models need student.backend=onnx"
        )
    return session
