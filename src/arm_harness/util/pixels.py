"""Turns a picture, however a world or a client wrote it, into RGB bytes."""

import base64
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from arm_harness.errors import one_line
from arm_harness.observation import Pixels

MAX_PIXELS = 4096 * 4096
SMALLEST_SIDE_PX = 5
"""Any shorter axis holds the channels, so a picture's layout is never in doubt."""
_CHANNELS = (1, 3, 4)
_FILE_STARTS = (b"\xff\xd8\xff", b"\x89PNG", b"RIFF")
_BASE64_STARTS = ("/9j/", "iVBORw0KGgo", "UklGR", "data:image/")
_IMAGENET_MEAN, _IMAGENET_STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def as_rgb(value: Any) -> Pixels | None:
    """(height, width, 3) bytes, or None for what cannot be a picture.

    It takes an array with its channels first, last or absent, and a JPEG, PNG or WebP file as bytes or in
    base64. Of a batch or a history it takes the last. Raises ValueError for a file that does not decode.
    """
    picture = _decoded(value)
    if not isinstance(picture, np.ndarray) or picture.dtype.kind not in "fiu" or not picture.size:
        return None
    if picture.ndim > 2 and picture.shape[-1] in _CHANNELS:
        picture = picture[(-1,) * (picture.ndim - 3)]
    elif picture.ndim > 2 and picture.shape[-3] in _CHANNELS:
        picture = picture[(-1,) * (picture.ndim - 3)].transpose(1, 2, 0)
    elif picture.ndim >= 2:
        picture = picture[(-1,) * (picture.ndim - 2)][:, :, None]
    if picture.ndim != 3 or min(picture.shape[:2]) < SMALLEST_SIDE_PX:
        return None
    rgb = picture.repeat(3, axis=2) if picture.shape[2] == 1 else picture[:, :, :3]
    return np.ascontiguousarray(rgb if rgb.dtype == np.uint8 else _as_bytes(rgb))


def _decoded(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.size and value.dtype.kind in "SU":
        value = value.flat[-1]
    if isinstance(value, np.ndarray) and value.dtype == np.uint8 and value.squeeze().ndim == 1:
        value = value.tobytes()  # As OpenCV's encoder gives a file.
    if isinstance(value, str) and value.startswith(_BASE64_STARTS):
        value = base64.b64decode(value.rpartition(",")[2])
    if not (isinstance(value, bytes) and value.startswith(_FILE_STARTS)):
        return value
    try:
        file = Image.open(io.BytesIO(value), formats=("JPEG", "PNG", "WEBP"))
        if file.width * file.height > MAX_PIXELS:
            raise ValueError(f"it has over the limit of {MAX_PIXELS:,} pixels")
        return np.asarray(file if file.mode.startswith("I") else file.convert("RGB"))
    except Exception as error:  # Pillow raises many types on bad bytes.
        raise ValueError(f"the picture does not decode: {one_line(error, 120)}") from None


def _as_bytes(rgb: NDArray[Any]) -> Pixels:
    """The range is told from the bulk of the values that are not black, so that a few cannot change it."""
    with np.errstate(over="ignore", invalid="ignore"):
        values = np.nan_to_num(rgb.astype(np.float32)).clip(-1e6, 1e6)
    stride = max(1, min(values.shape[:2]) // 32)
    sample = values[::stride, ::stride]
    lit = sample[sample != 0] if sample.any() else values[values != 0]
    low, high = np.quantile(lit, (0.02, 0.98)) if lit.size else (0.0, 0.0)
    if high > 3 or rgb.dtype.kind != "f" or (high > 1 and (lit == lit.round()).all()):
        full_scale = next((top for top in (255, 1023, 4095) if high < 1.2 * top), 65535)
        shares = values / full_scale
    elif low < -1.25 or high > 1.5:
        shares = values * _IMAGENET_STD + _IMAGENET_MEAN
    else:
        shares = (values + 1) / 2 if low < -0.2 else values
    return np.asarray(np.rint(shares.clip(0, 1) * 255), np.uint8)
