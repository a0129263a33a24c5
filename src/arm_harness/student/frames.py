"""What the three wires share: each frame is one msgpack value, with arrays inside as small maps."""

from collections.abc import Callable, Sequence
from typing import Any

import msgpack
import numpy as np
from numpy.typing import NDArray

from arm_harness.errors import one_line

MAX_FRAME_BYTES = 64 * 2**20
MAX_LIST_ITEMS = 2**16
MAX_ITEMS = 2**21
"""In all of a frame's lists and maps. Bulk data travels as bytes, since an item takes far more memory."""


class MalformedFrame(ValueError):
    """The bytes are not in the wire's format."""


def unpack_frame(frame: bytes, read_map: Callable[[dict[Any, Any]], Any]) -> Any:
    """`read_map` gets each map in the frame, and turns those that stand for arrays into arrays."""
    items = 0

    def counted(container: Any) -> Any:
        nonlocal items
        items += len(container)
        if items > MAX_ITEMS:
            raise MalformedFrame(f"its lists and maps hold over the limit of {MAX_ITEMS:,} items")
        return container

    try:
        return msgpack.unpackb(
            frame,
            object_hook=lambda fields: read_map(counted(fields)),
            list_hook=counted,
            strict_map_key=False,
            max_array_len=MAX_LIST_ITEMS,
            max_map_len=MAX_LIST_ITEMS,
        )
    except Exception as error:
        # msgpack, NumPy and Pillow each raise several types on bad bytes, and msgpack advises catching all.
        raise MalformedFrame(one_line(error, 120) or type(error).__name__) from None


def array_from(data: bytes, dtype: str, shape: Sequence[int]) -> NDArray[Any]:
    """A read-only view of the bytes. NumPy refuses object types here, so nothing is ever unpickled."""
    array = np.frombuffer(data, np.dtype(dtype)).reshape(shape)
    if array.dtype.kind == "V":
        raise MalformedFrame("an array holds records")
    if array.dtype.kind == "U":
        data.decode("utf-32-be" if array.dtype.str[0] == ">" else "utf-32-le")  # NumPy would not check it.
    return array
