"""The `limits:` section of a robot profile: how fast the arm may move, and what stands around it."""

import math
from typing import Any, Literal

import numpy as np
from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from arm_harness.geometry import Floats
from arm_harness.settings.files import Section

Triple = tuple[float, float, float]
TABLE = "the table"
HELD = "the held object"
"""What these two are called in refusals and under `may_touch`."""


class ObstacleBox(Section):
    """A box in the base frame."""

    name: str = Field(min_length=1, max_length=64)
    centre_m: Triple
    size_m: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    rpy_rad: Triple = (0.0, 0.0, 0.0)


class Limits(Section):
    tool_speed_m_s: PositiveFloat = 0.25
    joint_speed_rad_s: PositiveFloat | None = None
    """A cap on the URDF's speed limits, and the limit of a joint that has none."""
    joint_acceleration_rad_s2: PositiveFloat = 10.0
    table_z_m: float | Literal["none"] | None = None
    """The table's top. If it is not given it is 0, and links also keep above the workspace's floor."""
    workspace_low_m: Triple = (0.2, -0.45, 0.0)
    """If this is not given, its z is the table's."""
    workspace_high_m: Triple = (0.75, 0.45, 0.6)
    table_clearance_m: float = 0.008
    """The least height of the tool frame above the table. It covers what the fingertips add."""
    ik_residual_m: PositiveFloat = 0.001
    ik_residual_rad: PositiveFloat = 0.01
    clearance_m: NonNegativeFloat = 0.01
    """The least distance of a link from other links and from obstacles. It covers tracking error."""
    held_reach_m: PositiveFloat | None = None
    """How far an object in the hand may stick out from the tool point. By default the task's objects say."""
    obstacles: tuple[ObstacleBox, ...] = Field((), max_length=64)
    may_touch: tuple[tuple[str, str], ...] = ()
    """Pairs of links, or of a link and an obstacle, that are not checked."""

    @field_validator("table_z_m", mode="wrap")
    @classmethod
    def _height_or_none(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(given.lower() if isinstance(given, str) else given)
        except ValueError:
            raise ValueError("must be a height in metres, or none") from None

    @model_validator(mode="after")
    def _workspace_has_room(self) -> "Limits":
        low_m = (*self.workspace_low_m[:2], max(self.workspace_low_m[2], self.lowest_tool_z_m))
        if any(low >= high for low, high in zip(low_m, self.workspace_high_m, strict=True)):
            raise ValueError("the table and workspace_low_m must be below workspace_high_m in x, y and z")
        return self

    def down_to_the_table(self) -> "Limits":
        """With the default workspace standing on the table, wherever that is."""
        if "workspace_low_m" in self.model_fields_set or not self.table_top_m:
            return self
        return self.model_copy(update={"workspace_low_m": (*self.workspace_low_m[:2], self.table_top_m)})

    @property
    def table_top_m(self) -> float | None:
        """None if there is no table."""
        return None if self.table_z_m == "none" else self.table_z_m or 0.0

    @property
    def floor_m(self) -> float | None:
        """The height that links must keep above."""
        return self.workspace_low_m[2] if self.table_z_m is None else self.table_top_m

    @property
    def lowest_tool_z_m(self) -> float:
        return -math.inf if self.table_top_m is None else self.table_top_m + self.table_clearance_m

    def table_extent_m(
        self, low_m: tuple[float, float], high_m: tuple[float, float]
    ) -> tuple[Floats, Floats]:
        """These corners of a table. One that is higher than the base begins where the workspace does."""
        if (self.table_top_m or 0.0) <= 0:
            return np.array(low_m), np.array(high_m)
        near_m, far_m = np.array(self.workspace_low_m[:2]), np.array(self.workspace_high_m[:2])
        return np.where(near_m > 0, near_m, low_m), np.where(far_m < 0, far_m, high_m)
