"""A camera's picture for a page, with the tool's paths as points for the page to draw over it."""

import base64
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from arm_harness.geometry import Floats
from arm_harness.observation import CameraImage
from arm_harness.teacher.overlay import NEAR_M
from arm_harness.util.images import shrink
from arm_harness.views.terms import as_hex
from arm_harness.views.traces import Trace, tagged

MAX_SIDE_PX = 640
MAX_PNG_BYTES = 20_000
"""A rendered scene is smaller than this, and stays sharp. A photograph is not, and becomes a JPEG."""
MAX_PATHS = 24


def picture(image: CameraImage, traces: Sequence[Trace] = ()) -> dict[str, Any]:
    """An uncalibrated camera shows no paths."""
    small, shown = shrink(image, MAX_SIDE_PX), traces[:MAX_PATHS]
    drawn = [{"kind": each.kind, "points": in_view(small, each.positions_m)} for each in shown]
    tags = [
        {"text": each.name[:40], "colour": as_hex(each.arm_colour), "at": point}
        for each in tagged(shown)
        for point in in_view(small, each.positions_m)[-1:]
    ]
    return {
        "camera": image.name,
        "src": _data_url(small),
        "width": small.rgb.shape[1],
        "height": small.rgb.shape[0],
        "paths": [path for path in drawn if path["points"]],
        "tags": tags,
    }


def in_view(image: CameraImage, positions_m: Floats) -> list[list[float]]:
    if not image.calibrated:
        return []
    pixels, depths_m = image.project(positions_m[np.isfinite(positions_m).all(axis=1)])
    near = (depths_m > NEAR_M) & (np.abs(pixels) < 100 * MAX_SIDE_PX).all(axis=1)
    points: list[list[float]] = pixels[near].round(1).tolist()
    return points


def _data_url(image: CameraImage) -> str:
    bgr = cv2.cvtColor(image.rgb, cv2.COLOR_RGB2BGR)
    kind, data = "png", cv2.imencode(".png", bgr)[1]
    if len(data) > MAX_PNG_BYTES:
        kind, data = "jpeg", cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    return f"data:image/{kind};base64,{base64.b64encode(data.tobytes()).decode()}"
