"""Brings pictures to the size at which they are sent, and encodes them."""

import base64
from dataclasses import replace

import cv2
import numpy as np

from arm_harness.observation import CameraImage, Pixels


def shrink(image: CameraImage, px: int) -> CameraImage:
    """The picture with its longer side at most `px`, and the calibration that fits it."""
    height, width = image.rgb.shape[:2]
    if max(height, width) <= px:
        return image
    scale = px / max(height, width)
    return resize(image, max(1, round(width * scale)), max(1, round(height * scale)))


def resize(image: CameraImage, width: int, height: int) -> CameraImage:
    across, down = width / image.rgb.shape[1], height / image.rgb.shape[0]
    method = cv2.INTER_AREA if across < 1 else cv2.INTER_LINEAR
    rgb = np.asarray(cv2.resize(image.rgb, (width, height), interpolation=method), dtype=np.uint8)
    # Pixel centres are whole numbers, so it is the edge at -0.5 that stays in place.
    scaling = np.array([[across, 0.0, (across - 1) / 2], [0.0, down, (down - 1) / 2], [0.0, 0.0, 1.0]])
    depth_m = image.depth_m
    if depth_m.size:
        # An average across an edge would be a distance at which there is nothing.
        depth_m = np.asarray(
            cv2.resize(depth_m, (width, height), interpolation=cv2.INTER_NEAREST_EXACT), float
        )
    intrinsics = scaling @ image.intrinsics if image.calibrated else image.intrinsics
    return replace(image, rgb=rgb, intrinsics=intrinsics, depth_m=depth_m)


def subsample(image: CameraImage, factor: int) -> CameraImage:
    """The middle pixel of each block of an odd `factor`, which is what a coarser camera would have seen."""
    if factor == 1:
        return image
    middle = factor // 2
    scaling = np.array([[1.0, 0.0, -middle], [0.0, 1.0, -middle], [0.0, 0.0, factor]])
    kept = np.s_[middle::factor, middle::factor]
    return replace(
        image,
        rgb=np.ascontiguousarray(image.rgb[kept]),
        intrinsics=scaling @ image.intrinsics / factor,
        depth_m=image.depth_m[kept],
    )


def without_depth(image: CameraImage) -> CameraImage:
    return replace(image, depth_m=np.zeros((0, 0))) if image.depth_m.size else image


def png_base64(rgb: Pixels) -> str:
    """Lossless, since at these sizes JPEG smears the few pixels that an edge has."""
    _, data = cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
    return base64.b64encode(data.tobytes()).decode("ascii")
