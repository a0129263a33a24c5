"""Where a foreign world's camera is, as a profile or a client's request says."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field, FiniteFloat, field_validator

from arm_harness.geometry import Pose
from arm_harness.observation import CameraImage, Pixels
from arm_harness.settings.files import Section

_Bounded = Annotated[FiniteFloat, Field(ge=-1e5, le=1e5)]
_Focal = Annotated[FiniteFloat, Field(ge=1, le=1e5)]
_Side = Annotated[int, Field(ge=8, le=16_384)]


class Calibration(Section):
    """Of a pinhole camera whose picture is upright, with pixel centres at whole numbers."""

    intrinsics: tuple[_Focal, _Focal, _Bounded, _Bounded]
    """fx, fy, cx and cy, in pixels."""
    size_px: tuple[_Side, _Side] | None = None
    """The height and width that those are for. By default the picture's own."""
    position_m: tuple[_Bounded, _Bounded, _Bounded]
    quat: tuple[_Bounded, _Bounded, _Bounded, _Bounded]
    """The camera's pose in the policy's world, with its x right, y down and z forward. w comes last."""

    @field_validator("quat")
    @classmethod
    def _is_a_rotation(cls, quat: tuple[float, ...]) -> tuple[float, ...]:
        if abs(math.hypot(*quat) - 1) > 0.01:
            raise ValueError("must have length 1")
        return quat

    def image(self, name: str, rgb: Pixels) -> CameraImage:
        """A picture of another shape is taken to be centred on padding, as openpi's are. That is cut off."""
        size = np.array(self.size_px or rgb.shape[:2])
        inner = np.maximum(1, np.floor(size * min(rgb.shape[:2] / size) + 1e-9)).astype(int)
        (height, width), (top, left), (down, across) = inner, (rgb.shape[:2] - inner) // 2, inner / size
        fx, fy, cx, cy = self.intrinsics
        rows = [fx * across, 0, (cx + 0.5) * across - 0.5], [0, fy * down, (cy + 0.5) * down - 0.5], [0, 0, 1]
        pose = Pose(np.array(self.position_m), np.array(self.quat) / math.hypot(*self.quat))
        cut = np.ascontiguousarray(rgb[top : top + height, left : left + width])
        return CameraImage(name, cut, np.array(rows, dtype=float), pose)
