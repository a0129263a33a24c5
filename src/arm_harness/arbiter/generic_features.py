"""Features of any state and chunk. They need no camera, no units and no meaning for the columns."""

import numpy as np

from arm_harness.action_space import ActionSpace
from arm_harness.arbiter.features import Features
from arm_harness.arbiter.proposal import Proposal

_OVERALL = (
    "the chunk's size",
    "the chunk's roughness",
    "the chunk's bend",
    "the departure from the last chunk",
    "the change of the state",
)
_BY_COLUMN = ("the mean", "the trend", "the change from the last chunk")


class GenericFeaturizer:
    name: str | int = "generic-1"
    has_units = False

    def __init__(self, space: ActionSpace) -> None:
        self._grippers = list(space.gripper_columns)
        self._gripper_change = space.gripper_change

    def __call__(self, proposal: Proposal, before: Proposal | None) -> Features:
        state, chunk = proposal.state, proposal.chunk
        last_row = before.chunk[-1] if before else chunk[0]
        moved = state - before.state if before else np.zeros_like(state)
        mean, trend, jump = chunk.mean(axis=0), chunk[-1] - chunk[0], chunk[0] - last_row
        overall = (
            np.linalg.norm(mean),
            np.linalg.norm(np.diff(chunk, axis=0)),
            np.linalg.norm(trend),
            np.linalg.norm(jump),
            np.linalg.norm(moved),
        )
        gripper_moves = np.abs(chunk[:, self._grippers] - last_row[self._grippers])
        return Features(
            situation=np.concatenate((state, mean, trend)),
            signals=np.concatenate((overall, mean, trend, jump, state)),
            gripper_changes=bool((gripper_moves > self._gripper_change).any()),
            # With no units, only a state that has not changed at all is known to be idle.
            idle=before is not None and bool(state.any()) and not moved.any() and not jump.any(),
        )

    def situation_size(self, shape: tuple[int, int]) -> int:
        states, columns = shape
        return states + 2 * columns

    def signal_names(self, shape: tuple[int, int]) -> list[str]:
        states, columns = shape
        return [
            *_OVERALL,
            *(f"{what} of column {column}" for what in _BY_COLUMN for column in range(columns)),
            *(f"state value {index}" for index in range(states)),
        ]
