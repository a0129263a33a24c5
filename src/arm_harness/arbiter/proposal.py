"""What the arbiter is asked about. A caller's arrays are checked and copied here, and nowhere else."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral

import cv2
import numpy as np
from numpy.typing import ArrayLike

from arm_harness.action_space import ActionSpace
from arm_harness.errors import BadInput
from arm_harness.geometry import Floats
from arm_harness.observation import MAX_STATE_VALUES, Pixels

MAX_COLUMNS = 128
MAX_STEPS = 10_000
MAX_VALUE = 1e12
"""Beyond this, squares and sums of the values no longer fit the store's 32-bit numbers."""
PREVIEW_PX = 48


@dataclass(frozen=True, eq=False)
class ProposedArrays:
    """`previews` has a small copy of each camera's picture. `keypoints` is (k, 3), and may be empty."""

    state: Floats
    chunk: Floats
    previews: Mapping[str, Pixels]
    keypoints: Floats
    runs: int | None = None
    unrun: Floats | None = None
    """Of a chunk that has been cut to what ran: the rest of its rows."""

    @property
    def steps(self) -> int:
        """Those of its rows that are meant to run."""
        return len(self.chunk[: self.runs])

    @property
    def shape(self) -> tuple[int, int]:
        """The size of the state and the number of columns, which one setup never changes."""
        return len(self.state), self.chunk.shape[1]

    def mean_colour(self) -> tuple[float, ...]:
        """RGB from 0 to 1, over all cameras. Empty with no camera."""
        means = [cv2.mean(preview)[:3] for preview in self.previews.values()]
        return tuple((np.mean(means, axis=0) / 255).tolist()) if means else ()

    def layout(self, seed: int) -> str:
        """A name for an episode that begins like this. A seed that does not fix the scene gives new names."""
        seen = np.round(np.concatenate((self.state, self.mean_colour())), 3) + 0.0
        return hashlib.sha256(f"{seed} {seen.tolist()}".encode()).hexdigest()[:12]


def checked_proposal(
    state: ArrayLike,
    chunk: ArrayLike,
    *,
    images: Mapping[str, ArrayLike] | None,
    keypoints: ArrayLike | None,
    space: ActionSpace,
    runs: int | None = None,
) -> ProposedArrays:
    if runs is not None and not (isinstance(runs, Integral) and runs > 0):
        raise BadInput(f"runs must be a whole number from 1, not {runs!r}")
    own_state, own_chunk = _numbers(state, "state"), _numbers(chunk, "chunk")
    if own_state.ndim != 1 or len(own_state) > MAX_STATE_VALUES:
        raise BadInput(f"state must have shape (n,) with n up to {MAX_STATE_VALUES}, not {own_state.shape}")
    if own_chunk.ndim != 2 or not (0 < len(own_chunk) <= MAX_STEPS and 0 < own_chunk.shape[1] <= MAX_COLUMNS):
        raise BadInput(
            f"chunk must have shape (steps, m), from (1, 1) to ({MAX_STEPS}, {MAX_COLUMNS}), "
            f"not {own_chunk.shape}"
        )
    columns = own_chunk.shape[1]
    if any(not -columns <= column < columns for column in space.gripper_columns):
        raise BadInput(f"a chunk of {columns} columns has no gripper columns {list(space.gripper_columns)}")
    if space.tool_path and (len(own_state), columns) != (10 * len(space.arms), 8 * len(space.arms)):
        raise BadInput(
            f"each tool needs 10 state values and 8 columns; there are {len(own_state)} and {columns}"
        )
    points = np.zeros((0, 3)) if keypoints is None else _numbers(keypoints, "keypoints")
    if points.size and points.shape[1:] != (3,):
        raise BadInput(f"keypoints must have shape (k, 3), not {points.shape}")
    if not isinstance(images, Mapping | None):
        raise BadInput(f"images must map camera names to pictures, and is a {type(images).__name__}")
    previews = {name: _preview(name, picture) for name, picture in (images or {}).items()}
    return ProposedArrays(own_state, own_chunk, previews, points.reshape(-1, 3), runs)


def _numbers(values: ArrayLike, name: str) -> Floats:
    try:
        given = np.asarray(values)
    except (ValueError, TypeError) as error:
        raise BadInput(f"{name} must be an array of numbers, with rows of equal length") from error
    if given.dtype.kind not in "fiub":
        raise BadInput(f"{name} must hold real numbers, not {given.dtype}")
    own = given.astype(np.float64)
    if not (np.abs(own) <= MAX_VALUE).all():
        raise BadInput(f"{name} holds NaN, infinity or a value beyond {MAX_VALUE:g}")
    return own


def _preview(name: str, picture: ArrayLike) -> Pixels:
    rgb = np.asarray(picture)
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
        raise BadInput(
            f"image {name!r} must be uint8 of shape (height, width, 3), not {rgb.dtype} {rgb.shape}"
        )
    return np.asarray(cv2.resize(rgb, (PREVIEW_PX, PREVIEW_PX), interpolation=cv2.INTER_NEAREST), np.uint8)
