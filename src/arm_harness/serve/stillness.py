"""The row that keeps a client's arm where it is, for when we have nothing else that may be sent."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from arm_harness.geometry import Floats
from arm_harness.serve.client import ClientRequest, Opening
from arm_harness.serve.observations import state_of
from arm_harness.student.profile import OPEN_WIDTH_M, Profile

TRACKING_SHARE = 0.5
"""Rows are targets if they differ from a run of the state's values by under this share of their size."""
LARGEST_STEP = 1.5
"""Steps are scaled to run from -1 to 1, and policies overshoot that a little."""
FOLLOWING, _ENOUGH = 0.9, 4
"""Over enough answers, a column follows a state's value if their correlation is above this."""
MOST = 0.7
"""Of the columns. In smooth motion a few follow something by chance."""
_REMEMBERED = 8
_USUAL_GRIPPERS = {4: (3,), 7: (6,), 8: (7,), 14: (6, 13)}
_AT_AN_END = 0.9


@dataclass(frozen=True, eq=False)
class _Example:
    state: Floats
    first_row: Floats


class HoldingRows:
    """Zero holds an arm that takes steps, and throws one that takes targets across the room.

    A profile says which the rows are. Without one, rows that follow the state are targets, and others that
    look like steps are steps. Rows that were sent are better evidence than refused ones.
    """

    def __init__(self, opening: Opening, profile: Profile | None) -> None:
        self._opening, self._profile = opening, profile
        self._sent: deque[_Example] = deque(maxlen=_REMEMBERED)
        self._last_run: Floats | None = None

    def ran(self, state: Floats, rows: Floats) -> None:
        self._sent.append(_Example(state, rows[0]))
        self._last_run = rows[-1]

    def row(self, request: ClientRequest, proposed: Floats) -> Floats | None:
        """Each gripper keeps its last command. None if nothing tells what the rows are."""
        state = state_of(request, self._profile)
        examples = self._sent or [_Example(state, proposed[0])]
        states, rows = (
            np.array([each.state for each in examples]),
            np.array([each.first_row for each in examples]),
        )
        columns, last = rows.shape[1], self._last_run
        start, kind = self._target_start(request, states, rows), self._kind()
        if kind == "targets" and start is None:
            return last
        if not kind and start is None and not _may_be_steps(request, states, rows):
            return None
        row = np.zeros(columns) if start is None else state[start : start + columns].copy()
        grippers = self._profile.gripper_columns if self._profile else self._opening.gripper_columns
        for column in grippers or _USUAL_GRIPPERS.get(columns, ()):
            if last is not None and (grippers or start is not None or abs(last[column]) > _AT_AN_END):
                row[column] = last[column]
            elif start is None and self._profile and grippers:
                gripper, unit_m = self._profile.gripper, self._profile.frame.length_unit_m
                row[column] = gripper.open if gripper else OPEN_WIDTH_M / unit_m
        return row

    def _kind(self) -> str:
        if self._profile and self._profile.actions.space != "opaque":
            return "targets" if self._profile.actions.mode == "absolute" else "steps"
        return self._opening.rows_are

    def _target_start(self, request: ClientRequest, states: Floats, rows: Floats) -> int | None:
        """Where in the state the values are that the rows are targets for."""
        profile, columns = self._profile, rows.shape[1]
        if profile and profile.actions.space != "opaque":
            layout = profile.state_parts[: 2 * profile.actions.arms]
            if self._kind() == "steps" or layout[::2] != ["joints"] * profile.actions.arms:
                return None
            return 0 if {*layout[1::2]} == {"gripper" if profile.gripper else "width"} else None
        errors = {start: np.linalg.norm(rows - run) for start, run in _runs(request, states, columns).items()}
        if not errors:
            return None
        best = min(errors, key=lambda start: errors[start])
        return (
            best
            if self._kind() == "targets" or errors[best] < TRACKING_SHARE * np.linalg.norm(rows)
            else None
        )


def _may_be_steps(request: ClientRequest, states: Floats, rows: Floats) -> bool:
    """Not if they are large, or if most columns rise and fall with the state, as targets in any unit do."""
    if not states.size or np.abs(rows).max() > LARGEST_STEP:
        return False
    if len(rows) < _ENOUGH:
        return True
    own = _standardised(rows)
    runs = _runs(request, states, rows.shape[1]).values()
    return not any(((own * _standardised(run)).mean(axis=0) > FOLLOWING).mean() >= MOST for run in runs)


def _runs(request: ClientRequest, states: Floats, columns: int) -> dict[int, Floats]:
    """The states' values that rows could be targets for, by where they start. That is where a part does."""
    starts = np.cumsum([0, *map(len, request.contents.state_parts.values())]).tolist()
    return {
        start: states[:, start : start + columns] for start in starts if start + columns <= states.shape[1]
    }


def _standardised(values: Floats) -> Floats:
    scaled: Floats = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-9)
    return scaled
