"""The wire between the harness and a guest: a program that runs in another Python environment.

A message is JSON, with arrays as base64, and nothing is pickled. The harness sends `[method, arguments]`.
The guest answers `{"value": ...}`, or `{"error": text, "bad_input": bool}`. Both ends use this file.
"""

import base64
import json
import sys
from multiprocessing.connection import Connection
from typing import Any

import numpy as np


class Unusable(Exception):
    """What the user asked for cannot work here. The harness reports it as bad input."""


def encode(message: Any) -> bytes:
    return json.dumps(message, default=_encode_array).encode()


def decode(data: bytes) -> Any:
    return json.loads(data, object_hook=_decode_array)


def _encode_array(value: Any) -> dict[str, Any]:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"cannot send a {type(value).__name__}")
    data = base64.b64encode(array.tobytes()).decode()
    return {"__array__": data, "dtype": array.dtype.str, "shape": array.shape}


def _decode_array(fields: dict[str, Any]) -> Any:
    if "__array__" not in fields:
        return fields
    data = bytearray(base64.b64decode(fields["__array__"]))
    return np.frombuffer(data, fields["dtype"]).reshape(fields["shape"])


def serve(guest: object) -> None:
    """Answer calls of `guest`'s methods until the harness hangs up."""
    with Connection(int(sys.argv[1])) as connection:
        while True:
            try:
                method, arguments = decode(connection.recv_bytes())
            except (EOFError, ConnectionError):
                return
            connection.send_bytes(_answer(guest, method, arguments))


def _answer(guest: object, method: str, arguments: dict[str, Any]) -> bytes:
    try:
        return encode({"value": getattr(guest, method)(**arguments)})
    except (Unusable, ModuleNotFoundError) as error:
        return encode({"error": str(error), "bad_input": True})
    except Exception as error:
        return encode({"error": f"{type(error).__name__}: {error}", "bad_input": False})
