"""What goes back to the client: the policy's own answer, or the same answer with other rows in it."""

from typing import Any

import numpy as np

from arm_harness.control.chunk import Chunk, Refusal
from arm_harness.geometry import Floats
from arm_harness.student.adapter import ForeignPolicy
from arm_harness.student.outputs import actions_key
from arm_harness.student.profile import Profile
from arm_harness.student.space import holding_row


def can_pad(profile: Profile | None) -> bool:
    """Whether we know a row that does nothing. Any other padding would be an invented action."""
    return profile is not None and profile.actions.space != "opaque"


class Answers:
    """With `full_length`, the client fails on an answer that has fewer rows than the policy's."""

    def __init__(self, student: ForeignPolicy, profile: Profile | None, *, full_length: bool) -> None:
        self._student = student
        self._profile = profile
        self._full_length = full_length

    @property
    def rows_each(self) -> int:
        """How many rows the client runs before it asks again."""
        return len(self._student.proposed)

    def refusal(self, chunk: Chunk) -> Refusal | None:
        """The client drives its own arm, so only what we would add or leave out is checked."""
        last_rows = chunk.steps % self.rows_each
        if last_rows and self._full_length and not can_pad(self._profile):
            return Refusal(chunk.steps, "the number of rows for this client", last_rows, self.rows_each)
        if chunk.source != "student" and self._profile and self._profile.actions.clip:
            bound = self._profile.actions.clip
            sizes = np.abs(np.delete(chunk.rows, self._profile.gripper_columns, axis=1)).max(axis=1)
            if sizes.max() > bound:
                return Refusal(int(sizes.argmax()), "an action's size", float(sizes.max()), bound)
        return None

    def with_rows(self, rows: Floats) -> dict[str, Any]:
        answer, key = self._student.answer, actions_key(self._profile)
        is_the_policys = np.array_equal(rows, self._student.proposed)
        actions = answer[key] if is_the_policys else self._shaped_like(np.asarray(answer[key]), rows)
        return {**answer, key: actions, "actions": actions}

    def _shaped_like(self, given: Any, rows: Floats) -> Any:
        columns = rows.shape[1]
        if self._full_length and self._profile and can_pad(self._profile):
            missing = given.size // columns - len(rows)
            rows = np.vstack((rows, np.tile(holding_row(self._profile, rows[-1]), (missing, 1))))
        shape = (*given.shape[:-2], -1, columns) if given.ndim > 1 else (columns,)
        in_given_type = rows.astype(given.dtype)
        fits = given.dtype.kind == "f" or np.array_equal(in_given_type, rows)
        return (in_given_type if fits else rows).reshape(shape)
