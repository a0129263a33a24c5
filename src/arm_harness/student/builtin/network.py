"""The built-in student: a behaviour-cloned network over keypoints, run with ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from arm_harness.brief import Brief
from arm_harness.errors import BadInput, one_line
from arm_harness.observation import ArmState, Observation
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
        cannot_say_which_arm = len(set(self._front_end.arms)) > 1 and len(self._session.get_outputs()) < 4
        if self._session.get_inputs()[0].shape[1] != self._front_end.width or cannot_say_which_arm:
            raise BadInput(
                f"{weights} was trained on a task with another number of 'standing' goals, or of arms"
            )

    def infer(self, observation: Observation) -> Action:
        features, keypoints = self._front_end(observation)
        moves, shut, done, *row = self._session.run(None, {"features": features})
        offsets = np.zeros((len(moves), 6))
        offsets[:, MOVE_COLUMNS] = moves
        widths_m = np.where(shut > 0, 0.0, self._open_width_m)
        action = Action(offsets, widths_m, done=bool(done[0] > 0), keypoints=keypoints)
        arm = self._front_end.arms[row[0].item() if row else 0]
        return while_others_wait(action, arm, observation.arms, self._open_width_m)

    def reset(self) -> None:
        """The network has no state."""


def while_others_wait(action: Action, arm: int, arms: Sequence[ArmState], open_width_m: float) -> Action:
    """The arm with this number acts. Each other keeps still, with its hand open or shut as it is."""
    waiting = [
        Action(
            0 * action.offsets,
            np.full(len(action.offsets), open_width_m * (each.width_m > 0.6 * open_width_m)),
        )
        for each in arms
    ]
    return Action.of_arms(*waiting[:arm], action, *waiting[arm + 1 :])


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
