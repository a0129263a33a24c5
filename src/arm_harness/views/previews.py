"""Small copies of an observation's images for a page, with the chunk's path drawn on them."""

import base64
from typing import TypeAlias

import cv2

from arm_harness.core.chunk import Chunk
from arm_harness.core.observation import Observation
from arm_harness.teacher.overlay import draw_path
from arm_harness.util.images import shrink

PREVIEW_PX = 256
MAX_PNG_BYTES = 10_000
"""A rendered scene is smaller than this, and stays sharp. A photograph is not, and becomes a JPEG."""

Preview: TypeAlias = tuple[str, str]
"""The camera's name and a data URL."""


def previews(seen: Observation | None, chunk: Chunk | None) -> list[Preview]:
    found = []
    for image in seen.images if seen else ():
        small = shrink(image, PREVIEW_PX)
        bgr = cv2.cvtColor(draw_path(small, chunk.positions_m) if chunk else small.rgb, cv2.COLOR_RGB2BGR)
        kind, data = "png", cv2.imencode(".png", bgr)[1]
        if len(data) > MAX_PNG_BYTES:
            kind, data = "jpeg", cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
        found.append((image.name, f"data:image/{kind};base64,{base64.b64encode(data.tobytes()).decode()}"))
    return found
