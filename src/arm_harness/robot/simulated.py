"""The `simulated:` section of a robot profile: what only the simulator needs to know of the rig."""

import numpy as np
from pydantic import Field, model_validator

from arm_harness.geometry import Pose
from arm_harness.robot.limits import Triple
from arm_harness.settings.files import Section
from arm_harness.settings.task import Span


class CameraPlace(Section):
    eye_m: Triple
    look_at_m: Triple
    up: Triple = (0.0, 0.0, 1.0)
    """The direction that is up in the picture."""
    on_tool: bool = False
    """The three above are in the tool frame and move with it. Otherwise they are in the base frame."""
    arm: str = ""
    """Whose tool, where there are several. By default the first arm's."""
    field_of_view_deg: float = Field(45.0, ge=1, le=170)

    @model_validator(mode="after")
    def _has_a_direction(self) -> "CameraPlace":
        if np.linalg.norm(np.cross(np.subtract(self.look_at_m, self.eye_m), self.up)) < 1e-9:
            raise ValueError("look_at_m must differ from eye_m, and the view must not run along up")
        return self

    @property
    def pose(self) -> Pose:
        """Of the optical frame: x right, y down, z forward."""
        forward = np.subtract(self.look_at_m, self.eye_m)
        right = np.cross(forward, self.up)
        axes = np.array([right, np.cross(forward, right), forward])
        return Pose.from_matrix(self.eye_m, (axes / np.linalg.norm(axes, axis=1, keepdims=True)).T)

    def raised(self, height_m: float) -> "CameraPlace":
        """For a table at that height. A camera on the tool stays where it is."""
        if self.on_tool:
            return self
        eye_m, look_at_m = ((x, y, z + height_m) for x, y, z in (self.eye_m, self.look_at_m))
        return self.model_copy(update={"eye_m": eye_m, "look_at_m": look_at_m})


class WorkingArea(Section):
    x_m: Span
    y_m: Span


class Simulated(Section):
    working_area: WorkingArea | None = None
    """Where objects are put when a task keeps the default area, which suits an arm of the Panda's reach."""
    cameras: dict[str, CameraPlace] = Field(default_factory=dict)
    """By name. A camera that is not here takes one of the standard places."""

    def __hash__(self) -> int:
        return hash(self.model_dump_json())
