"""One frame of a video: the cameras with the tool's paths on them, between a heading and a caption."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from arm_harness.errors import one_line
from arm_harness.observation import CameraImage, Pixels
from arm_harness.util.images import resize
from arm_harness.views.review_picture import with_traces
from arm_harness.views.terms import KINDS, Colour
from arm_harness.views.traces import Trace

WIDTH_PX, CAMERAS_PX, HEADING_PX, CAPTION_PX = 720, 480, 36, 92
HEIGHT_PX = HEADING_PX + CAMERAS_PX + CAPTION_PX
MAX_CAMERAS = 4
MARGIN_PX, GAP_PX = 12, 4
_GROUND, _INK = (17, 21, 28), (230, 234, 241)


@dataclass(frozen=True, kw_only=True)
class Words:
    """`label` is large and in `colour`, with `text` below it. `kinds` are those of the chunks so far."""

    heading: str
    counter: str
    label: str
    colour: Colour
    text: str
    kinds: tuple[str, ...]


def draw_frame(images: Sequence[CameraImage], traces: Sequence[Trace], words: Words) -> Pixels:
    """The first camera is large, and the next few stand in a column beside it."""
    frame = _background(words).copy()
    shown = images[:MAX_CAMERAS]
    for image, room in zip(shown, _rooms(frame, len(shown)), strict=False):
        height, width = image.rgb.shape[:2]
        scale = min(room.shape[0] / height, room.shape[1] / width)
        height, width = max(round(height * scale), 1), max(round(width * scale), 1)
        top, left = (room.shape[0] - height) // 2, (room.shape[1] - width) // 2
        room[top : top + height, left : left + width] = with_traces(resize(image, width, height), traces)
    return frame


def _rooms(frame: Pixels, cameras: int) -> list[Pixels]:
    area = frame[HEADING_PX : HEADING_PX + CAMERAS_PX]
    if cameras < 2:
        return [area]
    column = np.array_split(area[:, CAMERAS_PX + GAP_PX :], cameras - 1)
    return [area[:, :CAMERAS_PX], *column]


@lru_cache(maxsize=1)
def _background(words: Words) -> Pixels:
    sheet = Image.new("RGB", (WIDTH_PX, HEIGHT_PX), _GROUND)
    draw = ImageDraw.Draw(sheet)
    right, top = WIDTH_PX - MARGIN_PX, HEADING_PX + CAMERAS_PX
    heading = _lines(words.heading, _font(18), right - _font(18).getlength(words.counter) - 30, most=1)
    draw.text((MARGIN_PX, 7), heading, _INK, _font(18))
    draw.text((right, 7), words.counter, _INK, _font(18), anchor="ra")
    block_px = min(WIDTH_PX / max(len(words.kinds), 1), 12)
    for index, kind in enumerate(words.kinds):
        left = index * block_px
        draw.rectangle((left, top + 2, left + max(block_px - 2, 0), top + 10), KINDS[kind].colour)
    draw.text((MARGIN_PX, top + 18), words.label, words.colour, _font(19, "-Bold"))
    draw.multiline_text(
        (MARGIN_PX, top + 45), _lines(words.text, _font(15), right - MARGIN_PX, most=2), _INK, _font(15)
    )
    return np.asarray(sheet)


def _lines(text: str, font: ImageFont.FreeTypeFont, width_px: float, most: int) -> str:
    """Wrapped at spaces. An ellipsis stands for what does not fit."""
    lines = [""]
    for word in one_line(text).split():
        if font.getlength(f"{lines[-1]}{word} …") > width_px and lines[-1]:
            if len(lines) == most:
                return "\n".join(lines) + "…"
            lines.append("")
        lines[-1] += f"{word} "
    return "\n".join(lines)


@cache
def _font(size_px: int, weight: str = "") -> ImageFont.FreeTypeFont:
    """Matplotlib ships it, so a video looks the same on every machine."""
    return ImageFont.truetype(
        Path(matplotlib.get_data_path(), "fonts", "ttf", f"DejaVuSans{weight}.ttf"), size_px
    )
