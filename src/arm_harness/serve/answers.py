"""What goes back to the client: the policy's own answer, or the same answer with other rows in it."""

from typing import Any

import numpy as np

from arm_harness.control.chunk import Chunk, Refusal
from arm_harness.geometry import Floats
from arm_harness.student.adapter import ForeignPolicy
from arm_harness.student.outputs import find_actions
from arm_harness.student.profile import Profile
from arm_harness.student.requests import with_value
from arm_harness.student.space import holding_row


def can_pad(profile: Profile | None) -> bool:
    """Whether a profile gives the row that does nothing. A guessed one is never mixed into a motion."""
    return profile is not None and profile.actions.space != "opaque"


class Answers:
    """With `fixed_rows`, the client runs that many rows of each answer, and fails on fewer."""

    def __init__(self, student: ForeignPolicy, profile: Profile | None, fixed_rows: int | None) -> None:
        self._student = student
        self._profile = profile
        self._fixed_rows = fixed_rows

    @property
    def rows_each(self) -> int:
        """How many rows the client runs before it asks again."""
        return len(self._student.proposed[: self._fixed_rows])

    def parts(self, chunk: Chunk) -> list[Chunk]:
        """One for each answer. The policy's chunk is one answer, and ours may take several."""
        each = chunk.steps if chunk.source == "student" else self.rows_each
        return [chunk[first : first + each] for first in range(0, chunk.steps, each)]

    def refusal(self, chunk: Chunk) -> Refusal | None:
        """The client drives its own arm, so only what we would add or leave out is checked."""
        needed = len(self._student.proposed) if chunk.source == "student" else self.rows_each
        if chunk.steps % needed and self._fixed_rows and not can_pad(self._profile):
            return Refusal(chunk.steps, "the number of rows for this client", chunk.steps % needed, needed)
        if chunk.source != "student" and self._profile and self._profile.actions.clip:
            bound = self._profile.actions.clip
            sizes = np.abs(np.delete(chunk.rows, self._profile.gripper_columns, axis=1)).max(axis=1)
            if sizes.max() > bound:
                return Refusal(int(sizes.argmax()), "an action's size", float(sizes.max()), bound)
        return None

    def with_rows(self, rows: Floats) -> tuple[Any, Any]:
        """The answer, and the actions in it."""
        answer = self._student.answer
        path, given = find_actions(answer, self._profile)
        if np.array_equal(rows.ravel(), np.ravel(given)):
            return answer, given
        actions = self._shaped_like(np.asarray(given), rows)
        if isinstance(answer, dict):
            # Some servers give their rows under a second key too, where refused ones must not stay.
            twins = (key for key, each in answer.items() if np.ndim(given) and _is_same(each, given))
            answer = answer | dict.fromkeys(twins, actions)
        return with_value(answer, path, actions), actions

    def _shaped_like(self, given: Any, rows: Floats) -> Any:
        columns = rows.shape[1]
        if self._fixed_rows and self._profile and can_pad(self._profile):
            missing = given.size // columns - len(rows)
            rows = np.vstack((rows, np.tile(holding_row(self._profile, rows[-1]), (missing, 1))))
        shape = (*given.shape[:-2], -1, columns) if given.ndim > 1 else (columns,)
        in_given_type = rows.astype(given.dtype)
        fits = given.dtype.kind == "f" or np.array_equal(in_given_type, rows)
        return (in_given_type if fits else rows).reshape(shape)


def _is_same(value: Any, given: Any) -> bool:
    return type(value) is type(given) and np.array_equal(value, given)
