"""Features of any state and chunk. They need no camera, no units and no meaning for the columns."""

import numpy as np

from arm_harness.action_space import ActionSpace
from arm_harness.arbiter.features import Features
from arm_harness.arbiter.proposal import ProposedArrays
from arm_harness.geometry import Floats

_OVERALL = (
    "the chunk's size",
    "the chunk's roughness",
    "the chunk's bend",
    "the departure from the last chunk",
    "the change of the state",
)
_SINCE_FORMAT_4 = ("the reversal of direction", "the disagreement with the last chunk's unrun rows")
_BY_COLUMN = ("the mean", "the trend", "the change from the last chunk")


class GenericFeaturizer:
    name: str | int = "generic-1"
    has_units = False
    newer_signals = len(_SINCE_FORMAT_4)

    def __init__(self, space: ActionSpace) -> None:
        self._grippers = list(space.gripper_columns)
        self._gripper_change = space.gripper_change

    def __call__(self, proposal: ProposedArrays, before: ProposedArrays | None) -> Features:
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
            signals=np.concatenate((overall, mean, trend, jump, state, _second_thoughts(chunk, before))),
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
            *_SINCE_FORMAT_4,
        ]


def _second_thoughts(chunk: Floats, before: ProposedArrays | None) -> tuple[float, float]:
    """Rows may be speeds or places, so the direction is taken both ways, and the sharper turn counts."""
    if before is None:
        return 0.0, 0.0
    last = before.chunk
    reversal = max(
        _turn(last.mean(axis=0), chunk.mean(axis=0)), _turn(last[-1] - last[0], chunk[-1] - chunk[0])
    )
    foreseen = last[:0] if before.unrun is None else before.unrun[: len(chunk)]
    return reversal, float(np.linalg.norm(chunk[: len(foreseen)] - foreseen))


def _turn(first: Floats, second: Floats) -> float:
    """0 for the same direction, and 2 for the opposite one."""
    sizes = float(np.linalg.norm(first) * np.linalg.norm(second))
    return 1 - float(first @ second) / sizes if sizes else 0.0
