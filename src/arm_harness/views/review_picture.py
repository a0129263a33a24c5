"""What the teacher saw, side by side, with the paths drawn on it and the verdict below."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from arm_harness.core.geometry import Floats
from arm_harness.core.observation import CameraImage, Pixels
from arm_harness.teacher.overlay import draw_path

Colour = tuple[int, int, int]
CAPTION_PX = 22


@dataclass(frozen=True, eq=False)
class ReviewPicture:
    images: tuple[CameraImage, ...]
    paths: tuple[tuple[Floats, Colour], ...]
    caption: str

    def draw(self) -> Pixels:
        height = max(image.rgb.shape[0] for image in self.images)
        sheet = np.zeros((height + CAPTION_PX, sum(image.rgb.shape[1] for image in self.images), 3), np.uint8)
        left = 0
        for image in self.images:
            rgb = image.rgb
            for positions_m, colour in self.paths:
                rgb = draw_path(replace(image, rgb=rgb), positions_m, colour)
            sheet[: rgb.shape[0], left : left + rgb.shape[1]] = rgb
            left += rgb.shape[1]
        caption = "".join(each if " " <= each <= "~" else "?" for each in self.caption[:200])
        font, colour = cv2.FONT_HERSHEY_SIMPLEX, self.paths[-1][1]
        cv2.putText(sheet, caption, (4, height + CAPTION_PX - 7), font, 0.42, colour, 1, cv2.LINE_AA)
        return sheet

    def fields(self, header: dict[str, Any]) -> dict[str, Any]:
        """Of a sensor_msgs/Image."""
        rgb = self.draw()
        height, width = rgb.shape[:2]
        size = {"height": height, "width": width, "step": 3 * width}
        return {"header": header, "encoding": "rgb8", "data": rgb.tobytes(), **size}
