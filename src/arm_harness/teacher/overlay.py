"""Draws a tool path on a camera's picture."""

from itertools import pairwise

import cv2
import numpy as np

from arm_harness.core.geometry import Floats
from arm_harness.core.observation import CameraImage, Pixels

NEAR_M = 0.01
_BITS = 4  # OpenCV takes sub-pixel coordinates as fixed point.
_FAR_PX = 1e5


def draw_path(
    image: CameraImage, positions_m: Floats, colour: tuple[int, int, int] = (255, 255, 255)
) -> Pixels:
    """A copy of the picture with a line through (N, 3) base-frame points and a ring at the last.

    The line is edged in black, so that it shows on any ground. Points behind the camera are left out.
    """
    canvas = np.array(image.rgb, order="C")
    if not len(positions_m):
        return canvas
    finite = np.isfinite(positions_m).all(axis=1)
    pixels, depths_m = image.project(np.where(np.isfinite(positions_m), positions_m, 0.0))
    seen = finite & (depths_m > NEAR_M) & (np.abs(pixels) < _FAR_PX).all(axis=1)
    points = [
        (round(u * 2**_BITS), round(v * 2**_BITS)) if visible else None
        for (u, v), visible in zip(pixels.tolist(), seen, strict=True)
    ]
    line_px = max(1, round(max(canvas.shape) / 320))
    for shade, thickness in (((0, 0, 0), line_px + 1), (colour, line_px)):
        for start, end in pairwise(points):
            if start and end:
                cv2.line(canvas, start, end, shade, thickness, cv2.LINE_AA, _BITS)
        if points[-1]:
            cv2.circle(canvas, points[-1], 3 * line_px * 2**_BITS, shade, thickness, cv2.LINE_AA, _BITS)
    return canvas
