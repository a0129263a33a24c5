"""What the teacher saw, side by side, with the paths drawn on it and the verdict below."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from arm_harness.evidence.messages import image_fields
from arm_harness.observation import CameraImage, Pixels
from arm_harness.teacher.overlay import BLACK, draw_path
from arm_harness.views.pictures import in_view
from arm_harness.views.terms import KINDS
from arm_harness.views.traces import Trace, tagged

MAX_LINES = 3
LINE_PX, CHARACTER_PX = 16, 8
CAPTION_PX = MAX_LINES * LINE_PX + 6
LEAST_WIDTH_PX = 224
_FONT, _FONT_SIZE = cv2.FONT_HERSHEY_SIMPLEX, 0.42


@dataclass(frozen=True, eq=False)
class ReviewPicture:
    """The caption has the colour of `kind`."""

    images: tuple[CameraImage, ...]
    traces: tuple[Trace, ...]
    caption: str
    kind: str

    def draw(self) -> Pixels:
        height = max((image.rgb.shape[0] for image in self.images), default=0)
        width = max(sum(image.rgb.shape[1] for image in self.images), LEAST_WIDTH_PX)
        sheet = np.zeros((height + CAPTION_PX, width, 3), np.uint8)
        left = 0
        for image in self.images:
            rgb = with_traces(image, self.traces)
            sheet[: rgb.shape[0], left : left + rgb.shape[1]] = rgb
            left += rgb.shape[1]
        for row, line in enumerate(lines_of(self.caption, width // CHARACTER_PX), start=1):
            at, colour = (4, height + row * LINE_PX), KINDS[self.kind].colour
            cv2.putText(sheet, line, at, _FONT, _FONT_SIZE, colour, 1, cv2.LINE_AA)
        return sheet

    def fields(self, header: dict[str, Any]) -> dict[str, Any]:
        """Of a sensor_msgs/Image."""
        return image_fields(self.draw()) | {"header": header}


def with_traces(image: CameraImage, traces: Sequence[Trace]) -> Pixels:
    """An uncalibrated camera's picture stays as it is."""
    rgb = image.rgb
    for trace in traces:
        rgb = draw_path(replace(image, rgb=rgb), trace.positions_m, KINDS[trace.kind].colour)
    for trace in tagged(traces):
        for u, v in in_view(image, trace.positions_m)[-1:]:
            name, left, bottom = _printable(trace.name), round(u) + 8, round(v) - 8
            (width, height), _ = cv2.getTextSize(name, _FONT, _FONT_SIZE, 1)
            corners = (left - 2, bottom - height - 2), (left + width + 2, bottom + 3)
            cv2.rectangle(rgb, *corners, trace.arm_colour, cv2.FILLED)
            cv2.putText(rgb, name, (left, bottom), _FONT, _FONT_SIZE, BLACK, 1, cv2.LINE_AA)
    return rgb


def lines_of(text: str, characters: int) -> list[str]:
    """At most MAX_LINES, each of that many characters."""
    shown = _printable(text[: 2 * MAX_LINES * characters])
    return textwrap.wrap(shown, characters, max_lines=MAX_LINES, placeholder="...")


def _printable(text: str) -> str:
    """OpenCV's font and rviz's have little beyond ASCII."""
    return "".join(each if " " <= each <= "~" else "?" for each in " ".join(text.split()))
