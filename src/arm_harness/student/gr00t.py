"""GR00T's wire, and a client for its policy server: msgpack requests to named endpoints, over ZeroMQ."""

import io
import json
from typing import Any

import msgpack
import numpy as np
import zmq
from pydantic import BaseModel, Field, ValidationError

from arm_harness.errors import StudentError, one_line, unknown_name
from arm_harness.settings.student import StudentSettings
from arm_harness.student.checked import Unreachable, late
from arm_harness.student.frames import MAX_FRAME_BYTES, MalformedFrame, array_from, unpack_frame
from arm_harness.student.requests import read_request
from arm_harness.util.keys import read_key, without_key

_OLD_CONFIG = "__ModalityConfig_class__"


def pack(value: Any, *, as_npy: bool) -> bytes:
    """Older servers take arrays as .npy files, and newer ones in msgpack-numpy's form."""
    frame: bytes = msgpack.packb(value, default=_write_npy if as_npy else _write_fields)
    return frame


def unpack(frame: bytes) -> Any:
    """Raises MalformedFrame."""
    return unpack_frame(frame, _read_numpy)


def _write_npy(array: Any) -> Any:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return {"__ndarray_class__": True, "as_npy": file.getvalue()}


def _write_fields(array: Any) -> Any:
    fields = {b"nd": True, b"type": array.dtype.str, b"kind": b"", b"shape": array.shape}
    return fields | {b"data": array.tobytes()}


def _read_numpy(fields: dict[Any, Any]) -> Any:
    if "__ndarray_class__" in fields:
        return np.load(io.BytesIO(fields["as_npy"]), allow_pickle=False)
    if b"nd" in fields:
        return array_from(fields[b"data"], fields[b"type"], fields.get(b"shape", ()))
    if isinstance(fields.get("as_json"), str):
        return fields | {"as_json": json.loads(fields["as_json"])}
    return fields


class _Modality(BaseModel):
    modality_keys: list[str]
    delta_indices: list[int] = Field(min_length=1, max_length=2000)
    """The steps, counted from now, that an input shows or an action is for."""


class _Modalities(BaseModel):
    video: _Modality
    state: _Modality
    language: _Modality
    action: _Modality


class Gr00tClient:
    """Takes flat inputs, named `video.KEY` and `state.KEY` or just `KEY`, and gives one array of `actions`.

    Its columns are the server's actions side by side, in the order of the server's own list, or else those
    that `actions_key` lists with commas. An input whose name is such a list has one value for each.
    """

    def __init__(self, settings: StudentSettings, actions_key: str = "actions") -> None:
        self._actions_key = actions_key
        self._url = settings.url
        self._timeout_s = settings.timeout_s
        self._key = read_key(settings.api_key_env, "student.api_key_env" if settings.api_key_env else "")
        self._socket: zmq.Socket[bytes] | None = None
        self._modalities: _Modalities | None = None
        self._as_npy = False
        self._previous: dict[str, Any] | None = None

    def reset(self) -> None:
        self._previous = None
        self.connect()
        self._call("reset", {"options": None})

    def connect(self) -> None:
        self._modalities = self._ask_modalities()

    def infer(self, inputs: dict[str, Any]) -> dict[str, Any]:
        wanted = self._modalities = self._modalities or self._ask_modalities()
        contents = read_request(inputs)
        inputs = inputs | contents.pictures
        for listed in [key for key in inputs if "," in key]:
            names, values = listed.split(","), np.ravel(inputs[listed])
            if len(names) != len(values):
                raise StudentError(f"the input {listed} has {len(values)} values, not {len(names)}")
            inputs |= zip(names, values, strict=True)
        observation = {
            "video": self._batches("video", wanted.video, inputs, np.uint8),
            "state": self._batches("state", wanted.state, inputs, np.float32),
            "language": {key: [[contents.instruction]] for key in wanted.language.modality_keys},
        }
        self._previous = inputs
        reply = self._call("get_action", {"observation": observation, "options": None})
        try:
            actions, _ = reply
            keys = self._actions_key.split(",") if "," in self._actions_key else wanted.action.modality_keys
            return {self._actions_key: np.concatenate([actions[key][0] for key in keys], axis=1)}
        except (ValueError, LookupError, TypeError):
            raise self._failure("its answer is not [actions, info], each batch x horizon x D") from None

    def close(self) -> None:
        socket, self._socket = self._socket, None
        if socket:
            socket.close(linger=0)

    def _batches(self, kind: str, modality: _Modality, inputs: dict[str, Any], dtype: Any) -> dict[str, Any]:
        """Each as batch x time x value. The previous request stands in for every earlier step."""
        moments = [inputs if delta == 0 else self._previous or inputs for delta in modality.delta_indices]
        batches = {}
        for key in modality.modality_keys:
            name = key if key in inputs else f"{kind}.{key}"
            if name not in inputs:
                raise self._failure(f"it wants an {unknown_name('input', name, inputs)}")
            batches[key] = np.array([[np.atleast_1d(moment[name]) for moment in moments]], dtype)
        return batches

    def _ask_modalities(self) -> _Modalities:
        reply = self._call("get_modality_config", {})
        try:
            modalities = _Modalities.model_validate({kind: each["as_json"] for kind, each in reply.items()})
        except (ValidationError, AttributeError, LookupError, TypeError):
            raise self._failure("it does not list its video, state, language and action keys") from None
        self._as_npy = _OLD_CONFIG in reply["video"]
        return modalities

    def _call(self, endpoint: str, data: dict[str, Any]) -> Any:
        request: dict[str, Any] = {"endpoint": endpoint, "data": data}
        if self._key:
            request["api_token"] = self._key
        try:
            socket = self._socket = self._socket or self._open()
            socket.send(pack(request, as_npy=self._as_npy))
            reply = unpack(socket.recv())
        except zmq.Again:
            # The socket still waits for that reply, and must not hand it over as the next one.
            self.close()
            raise Unreachable(f"{late(self._timeout_s)}; is a gr00t server at {self._url}?") from None
        except (zmq.ZMQError, MalformedFrame) as error:
            self.close()
            raise self._failure(str(error)) from None
        if isinstance(reply, dict) and "error" in reply:
            raise self._failure(str(reply["error"]))
        return reply

    def _open(self) -> "zmq.Socket[bytes]":
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.REQ)
        socket.rcvtimeo = socket.sndtimeo = max(1, round(self._timeout_s * 1000))
        socket.maxmsgsize = MAX_FRAME_BYTES
        socket.linger = 0
        socket.connect(self._url)
        return socket

    def _failure(self, text: str) -> StudentError:
        return StudentError(
            f"the gr00t server at {self._url} failed: {one_line(without_key(text, self._key))}"
        )
