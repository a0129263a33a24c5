"""Camera messages as upright RGB pinhole images."""

import math
from typing import Any

import cv2
import numpy as np

from arm_harness.errors import ArmFault, one_line
from arm_harness.geometry import Floats
from arm_harness.observation import CameraImage, Pixels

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
_DEPTH_ENCODINGS = {"16UC1": ("u2", 0.001), "mono16": ("u2", 0.001), "32FC1": ("f4", 1.0)}
# Some drivers call eight coefficients plumb_bob, in rational_polynomial's order.
_COEFFICIENTS = {"plumb_bob": (4, 5, 8), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}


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
    splits_a_pair = depth == 2 and width % 2 == 1  # YUV 4:2:2 stores pixels two at a time
    if not (height and width) or step < width * depth or data.size < height * step or splits_a_pair:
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


def shrunk(rgb: Pixels, longest_px: float) -> Pixels:
    height, width = rgb.shape[:2]
    if max(height, width) <= longest_px:
        return rgb
    size = tuple(max(1, round(side * longest_px / max(height, width))) for side in (width, height))
    return np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), np.uint8)


def pinhole(rgb: Pixels, info: Any, rectified: bool, longest_px: float) -> tuple[Pixels, Floats]:
    """The image without distortion and no larger than `longest_px`, with its 3x3 matrix.

    CameraInfo describes the full sensor. The image is its region of interest, binned and perhaps resized.
    """
    matrix = np.array(info.p).reshape(3, 4)[:, :3] if rectified else np.array(info.k).reshape(3, 3)
    if not (np.isfinite(matrix).all() and matrix[0, 0] > 0 and matrix[1, 1] > 0):
        raise ArmFault(
            "the camera is not calibrated: its CameraInfo has no focal length. "
            "Calibrate it, or give it `calibrated: false` in the robot profile"
        )
    region_width, region_height = _region_size(info, rgb)
    rgb = shrunk(rgb, longest_px)
    if info.roi.x_offset or info.roi.y_offset:
        matrix = matrix - [[0, 0, info.roi.x_offset], [0, 0, info.roi.y_offset], [0, 0, 0]]
    if rgb.shape[:2] != (region_height, region_width):
        x, y = rgb.shape[1] / region_width, rgb.shape[0] / region_height
        matrix = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]]) @ matrix
    return (rgb if rectified else _undistorted(rgb, matrix, info)), matrix


def depth_for(image: CameraImage, message: Any, info: Any, rectified: bool) -> Floats:
    """Metres at each pixel of what `pinhole` gave, from a depth image that is aligned to its source."""
    if message.encoding not in _DEPTH_ENCODINGS:
        raise ArmFault(f"depth must be one of {', '.join(_DEPTH_ENCODINGS)}, not {message.encoding[:40]!r}")
    code, unit_m = _DEPTH_ENCODINGS[message.encoding]
    kind = np.dtype(code).newbyteorder(">" if message.is_bigendian else "<")
    height, width = image.rgb.shape[:2]
    if not message.height or not math.isclose(message.width / message.height, width / height, rel_tol=0.01):
        raise ArmFault(f"{message.width}x{message.height} of depth is not aligned to the colour image")
    try:
        raw = np.ndarray(
            (message.height, message.width), kind, message.data, strides=(message.step, kind.itemsize)
        )
    except (TypeError, ValueError):
        raise ArmFault(f"{len(message.data)} bytes are too few for its size") from None
    # An average across an edge would be a distance at which there is nothing.
    depth_m = cv2.resize(raw.astype(float) * unit_m, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    distortion, fisheye = np.array(info.d, dtype=float), info.distortion_model == "equidistant"
    if not rectified and (fisheye or distortion.any()):
        make_maps: Any = cv2.fisheye.initUndistortRectifyMap if fisheye else cv2.initUndistortRectifyMap
        across, down = make_maps(
            image.intrinsics, distortion, np.eye(3), image.intrinsics, (width, height), cv2.CV_32FC1
        )
        depth_m = cv2.remap(depth_m, across, down, cv2.INTER_NEAREST)
    return np.asarray(depth_m, dtype=float)


def _region_size(info: Any, rgb: Pixels) -> tuple[int, int]:
    """The width and height, in the sensor's pixels, of what the image shows. Zeros mean all of it."""
    region_width, region_height = info.roi.width or info.width, info.roi.height or info.height
    width, height = region_width / max(info.binning_x, 1), region_height / max(info.binning_y, 1)
    if not (width and height) or not math.isclose(width / height, rgb.shape[1] / rgb.shape[0], rel_tol=0.01):
        raise ArmFault(
            f"the image is {rgb.shape[1]}x{rgb.shape[0]}, but was calibrated at {width:g}x{height:g}"
        )
    return region_width, region_height


def _undistorted(rgb: Pixels, matrix: Floats, info: Any) -> Pixels:
    model, distortion = info.distortion_model, np.array(info.d, dtype=float)
    fisheye = model == "equidistant"  # which bends lines even with four zeros
    if not (fisheye or distortion.any()):
        return rgb
    if len(distortion) not in _COEFFICIENTS.get(model, ()) or not np.isfinite(distortion).all():
        raise ArmFault(f"cannot undo {model[:40]!r} distortion with {distortion.tolist()}")
    if fisheye:
        return np.asarray(cv2.fisheye.undistortImage(rgb, matrix, distortion, Knew=matrix), np.uint8)
    return np.asarray(cv2.undistort(rgb, matrix, distortion), np.uint8)
