"""What the teacher saw, side by side, with the paths drawn on it and the verdict below."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from arm_harness.evidence.messages import image_fields
from arm_harness.geometry import Floats
from arm_harness.observation import CameraImage, Pixels
from arm_harness.teacher.overlay import draw_path
from arm_harness.views.terms import Colour

CAPTION_PX = 22
LEAST_WIDTH_PX = 224


@dataclass(frozen=True, eq=False)
class ReviewPicture:
    images: tuple[CameraImage, ...]
    paths: tuple[tuple[Floats, Colour], ...]
    caption: str

    def draw(self) -> Pixels:
        height = max((image.rgb.shape[0] for image in self.images), default=0)
        width = max(sum(image.rgb.shape[1] for image in self.images), LEAST_WIDTH_PX)
        sheet = np.zeros((height + CAPTION_PX, width, 3), np.uint8)
        left = 0
        for image in self.images:
            rgb = with_paths(image, self.paths)
            sheet[: rgb.shape[0], left : left + rgb.shape[1]] = rgb
            left += rgb.shape[1]
        caption = "".join(each if " " <= each <= "~" else "?" for each in self.caption[:200])
        font, colour = cv2.FONT_HERSHEY_SIMPLEX, self.paths[-1][1]
        cv2.putText(sheet, caption, (4, height + CAPTION_PX - 7), font, 0.42, colour, 1, cv2.LINE_AA)
        return sheet

    def fields(self, header: dict[str, Any]) -> dict[str, Any]:
        """Of a sensor_msgs/Image."""
        return image_fields(self.draw()) | {"header": header}


def with_paths(image: CameraImage, paths: Iterable[tuple[Floats, Colour]]) -> Pixels:
    """An uncalibrated camera's picture stays as it is."""
    rgb = image.rgb
    for positions_m, colour in paths if image.calibrated else ():
        rgb = draw_path(replace(image, rgb=rgb), positions_m, colour)
    return rgb
