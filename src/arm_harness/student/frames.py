"""What the three wires share: each frame is one msgpack value, with arrays inside as small maps."""

from collections.abc import Callable, Sequence
from typing import Any

import msgpack
import numpy as np
from numpy.typing import NDArray

from arm_harness.errors import one_line

MAX_FRAME_BYTES = 64 * 2**20
MAX_LIST_ITEMS = 2**20
"""Bulk data travels as bytes. A longer list would take many times its frame's size in memory."""


class MalformedFrame(ValueError):
    """The bytes are not in the wire's format."""


def unpack_frame(frame: bytes, read_map: Callable[[dict[Any, Any]], Any]) -> Any:
    """`read_map` gets each map in the frame, and turns those that stand for arrays into arrays."""
    try:
        return msgpack.unpackb(
            frame, object_hook=read_map, strict_map_key=False, max_array_len=MAX_LIST_ITEMS
        )
    except Exception as error:
        # msgpack, NumPy and Pillow each raise several types on bad bytes, and msgpack advises catching all.
        raise MalformedFrame(one_line(error, 120) or type(error).__name__) from None


def array_from(data: bytes, dtype: str, shape: Sequence[int]) -> NDArray[Any]:
    """A read-only view of the bytes. NumPy refuses object types here, so nothing is ever unpickled."""
    return np.frombuffer(data, np.dtype(dtype)).reshape(shape)
