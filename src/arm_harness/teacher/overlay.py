"""Draws on a calibrated picture: the proposed path, the fingers at its end, the axes and a scale."""

import math
from collections.abc import Sequence
from itertools import cycle, pairwise
from typing import TypeAlias

import cv2
import numpy as np

from arm_harness.control.chunk import Chunk
from arm_harness.geometry import Floats, Pose
from arm_harness.observation import CameraImage, Pixels

Colour: TypeAlias = tuple[int, int, int]

NEAR_M = 0.01
SCALE_M = 0.02
"""The length of the scale bar, at the tool's distance."""
FINGER_M = 0.02
"""How much of each finger is drawn."""
PLUMB_DOTS = 7
WHITE, BLACK, CYAN = (255, 255, 255), (0, 0, 0), (0, 255, 255)
ARM_COLOURS = {"yellow": (255, 255, 0), "magenta": (255, 80, 255), "green": (0, 255, 0), "cyan": CYAN}
"""Of each arm's path and fingers, in the arms' order, where there are several."""
_AXIS_PX = 15
_BITS = 4  # OpenCV takes sub-pixel coordinates as fixed point.
_FAR_PX = 1e5


def annotate(
    image: CameraImage, tools: Sequence[Pose], proposal: Chunk | None, table_z_m: float | None
) -> Pixels:
    """A copy of the picture, with all that the prompt says is drawn on it."""
    canvas = np.array(image.rgb, order="C")
    colours = [(each, each) for each in ARM_COLOURS.values()] if len(tools) > 1 else [(WHITE, CYAN)]
    for tool, path, (colour, of_fingers) in zip(tools, proposal.paths if proposal else (), cycle(colours)):
        if table_z_m is not None:
            _draw_plumb_line(canvas, image, path.end.position_m, table_z_m, colour)
        for finger_m in _fingers(path.end, float(path.widths_m[-1])):
            _draw_line(canvas, _project(image, finger_m), of_fingers)
        line = _project(image, np.vstack([tool.position_m, path.positions_m]))
        _draw_line(canvas, line, colour)
        _draw_ring(canvas, line[-1], colour)
    _draw_axes(canvas, image)
    _draw_scale(canvas, image, min(tools, key=lambda tool: _off_centre_px(image, tool)))
    return canvas


def draw_path(image: CameraImage, positions_m: Floats, colour: Colour = WHITE) -> Pixels:
    """A copy of the picture with a line through (N, 3) base-frame points and a ring at the last."""
    canvas = np.array(image.rgb, order="C")
    if len(positions_m) and image.calibrated:
        path = _project(image, positions_m)
        _draw_line(canvas, path, colour)
        _draw_ring(canvas, path[-1], colour)
    return canvas


def _fingers(tool: Pose, width_m: float) -> list[Floats]:
    """Each finger's inner face, as a line back from its tip. They close along the tool's y axis."""
    _, across, forward = tool.rotation.T
    tips_m = [tool.position_m + side * across * width_m / 2 for side in (-1, 1)]
    return [np.array([tip_m, tip_m - FINGER_M * forward]) for tip_m in tips_m]


def _draw_plumb_line(
    canvas: Pixels, image: CameraImage, end_m: Floats, table_z_m: float, colour: Colour
) -> None:
    """One view cannot show what a point in the air is above."""
    foot_m = np.append(end_m[:2], table_z_m)
    for pixel in _project(image, np.linspace(end_m, foot_m, PLUMB_DOTS + 2)[1:-1]):
        _draw_ring(canvas, pixel, colour, radius_px=0.5)
    for half_m in np.eye(3)[:2] * SCALE_M / 2:
        _draw_line(canvas, _project(image, np.array([foot_m - half_m, foot_m + half_m])), colour)


def _draw_axes(canvas: Pixels, image: CameraImage) -> None:
    """The base's axes as this camera sees them, at the bottom left. One that faces it is left out."""
    length_px = _AXIS_PX * _weight(canvas)
    origin = np.array([1.7 * length_px, len(canvas) - 1.7 * length_px])
    for name, axis in zip("xyz", image.base_from_camera.rotation, strict=True):
        direction = axis[:2]
        seen_length = np.linalg.norm(direction)
        if seen_length > 0.3:
            tip = origin + length_px * direction
            _draw_line(canvas, np.array([origin, tip]), WHITE)
            _write(canvas, name, tip + 0.4 * length_px * direction / seen_length)


def _draw_scale(canvas: Pixels, image: CameraImage, tool: Pose) -> None:
    depth_m = image.project(tool.position_m[None])[1][0]
    if depth_m < NEAR_M:
        return
    height, width = canvas.shape[:2]
    right = np.array([width, height]) - 5.0 * _weight(canvas)
    left = right - (SCALE_M * image.intrinsics[0, 0] / depth_m, 0.0)
    _draw_line(canvas, np.array([left, right]), WHITE)
    _write(canvas, f"{100 * SCALE_M:g}cm", right - np.array([10.0, 9.0]) * _weight(canvas))


def _off_centre_px(image: CameraImage, tool: Pose) -> float:
    return math.dist(image.project(tool.position_m[None])[0][0], np.divide(image.rgb.shape[1::-1], 2))


def _project(image: CameraImage, points_m: Floats) -> Floats:
    """(N, 2) pixels, with NaN for a point that is behind the camera or not finite."""
    finite = np.isfinite(points_m).all(axis=1, keepdims=True)
    pixels, depths_m = image.project(np.where(finite, points_m, 0.0))
    seen = finite & (depths_m[:, None] > NEAR_M) & (np.abs(pixels) < _FAR_PX).all(axis=1, keepdims=True)
    return np.where(seen, pixels, np.nan)


def _draw_line(canvas: Pixels, pixels: Floats, colour: Colour) -> None:
    segments = [(a, b) for a, b in pairwise(pixels) if np.isfinite([a, b]).all()]
    for shade, thickness in _strokes(canvas, colour):
        for start, end in segments:
            cv2.line(canvas, _fixed(start), _fixed(end), shade, thickness, cv2.LINE_AA, _BITS)


def _draw_ring(canvas: Pixels, pixel: Floats, colour: Colour, radius_px: float = 3) -> None:
    if np.isfinite(pixel).all():
        radius = round(radius_px * _weight(canvas) * 2**_BITS)
        for shade, thickness in _strokes(canvas, colour):
            cv2.circle(canvas, _fixed(pixel), radius, shade, thickness, cv2.LINE_AA, _BITS)


def _write(canvas: Pixels, text: str, centre: Floats) -> None:
    font, size = cv2.FONT_HERSHEY_SIMPLEX, 0.4 * _weight(canvas)
    (width, height), _ = cv2.getTextSize(text, font, size, 1)
    u, v = round(centre[0] - width / 2), round(centre[1] + height / 3)
    cv2.putText(canvas, text, (u + 1, v + 1), font, size, BLACK, 1, cv2.LINE_AA)
    cv2.putText(canvas, text, (u, v), font, size, WHITE, 1, cv2.LINE_AA)


def _strokes(canvas: Pixels, colour: Colour) -> tuple[tuple[Colour, int], ...]:
    """A black edge first, so that a line shows on any ground."""
    return (BLACK, _weight(canvas) + 1), (colour, _weight(canvas))


def _weight(canvas: Pixels) -> int:
    """The width of a line in pixels. Everything drawn grows with it."""
    return max(1, round(max(canvas.shape[:2]) / 320))


def _fixed(pixel: Floats) -> tuple[int, int]:
    return round(pixel[0] * 2**_BITS), round(pixel[1] * 2**_BITS)
