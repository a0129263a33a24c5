"""Camera messages as upright RGB pinhole images."""

from typing import Any

import cv2
import numpy as np

from arm_harness.core.errors import ArmFault, one_line
from arm_harness.core.geometry import Floats
from arm_harness.core.observation import Pixels

# encoding: bytes a pixel, and OpenCV's conversion. OpenCV names Bayer patterns by their second row.
_ENCODINGS: dict[str, tuple[int, int | None]] = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2RGB),
}


def decode(message: Any) -> Pixels:
    """An Image or a CompressedImage."""
    data = np.frombuffer(message.data, np.uint8)
    if hasattr(message, "format"):
        bgr = cv2.imdecode(data, cv2.IMREAD_COLOR) if data.size else None
        if bgr is None:
            raise ArmFault(f"cannot decode an image of format {message.format[:40]!r}")
        return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), np.uint8)
    if message.encoding not in _ENCODINGS:
        return _through_cv_bridge(message)
    depth, conversion = _ENCODINGS[message.encoding]
    height, width, step = message.height, message.width, message.step
    if (
        not (height and width)
        or step < width * depth
        or data.size < height * step
        or (depth == 2 and width % 2)
    ):
        raise ArmFault(
            f"{data.size} bytes in rows of {step} are no {width}x{height} {message.encoding} image"
        )
    pixels = data[: height * step].reshape(height, step)[:, : width * depth].reshape(height, width, depth)
    return np.array(pixels if conversion is None else cv2.cvtColor(pixels, conversion), np.uint8)


def _through_cv_bridge(message: Any) -> Pixels:
    try:
        from cv_bridge import CvBridge

        return np.array(CvBridge().imgmsg_to_cv2(message, "rgb8"), np.uint8)
    except Exception as error:  # Jazzy's binary fails in several ways under NumPy 2
        raise ArmFault(
            f"the encoding {message.encoding[:40]!r} needs a working cv_bridge ({one_line(error, 120)}); "
            f"these need none: {', '.join(_ENCODINGS)}"
        ) from error


def pinhole(rgb: Pixels, info: Any, rectified: bool, longest_px: int) -> tuple[Pixels, Floats]:
    """The image without distortion and no larger than `longest_px`, with its 3x3 matrix."""
    matrix = np.array(info.p).reshape(3, 4)[:, :3] if rectified else np.array(info.k).reshape(3, 3)
    if not (np.isfinite(matrix).all() and matrix[0, 0] > 0 and matrix[1, 1] > 0):
        raise ArmFault("the camera is not calibrated: its CameraInfo has no focal length")
    height, width = rgb.shape[:2]
    if abs(info.width * height - info.height * width) > 0.01 * info.width * height or not info.width:
        raise ArmFault(f"the image is {width}x{height}, but was calibrated at {info.width}x{info.height}")
    if max(height, width) > longest_px:
        size = tuple(max(1, round(side * longest_px / max(height, width))) for side in (width, height))
        rgb = np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), np.uint8)
    if rgb.shape[:2] != (info.height, info.width):
        x, y = rgb.shape[1] / info.width, rgb.shape[0] / info.height
        matrix = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]]) @ matrix
    distortion = np.array(info.d)
    if rectified or not distortion.any():
        return rgb, matrix
    known = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}
    if len(distortion) not in known.get(info.distortion_model, ()) or not np.isfinite(distortion).all():
        raise ArmFault(f"cannot undo {info.distortion_model[:40]!r} distortion with {distortion.tolist()}")
    if info.distortion_model == "equidistant":
        return np.asarray(cv2.fisheye.undistortImage(rgb, matrix, distortion, Knew=matrix), np.uint8), matrix
    return np.asarray(cv2.undistort(rgb, matrix, distortion), np.uint8), matrix
