"""Any ONNX file as a policy. Its inputs and outputs are matched to a profile's keys by name."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from arm_harness.core.errors import BadInput, one_line, unknown_name
from arm_harness.robot.profile import Robot
from arm_harness.student.inputs import input_shapes
from arm_harness.student.profile import Profile

_TYPES = {
    "tensor(float)": "float32",
    "tensor(double)": "float64",
    "tensor(float16)": "float16",
    "tensor(uint8)": "uint8",
    "tensor(string)": "object",
}


class OnnxModel:
    """The model gets those of the profile's keys that it names, with a batch axis where it has one."""

    def __init__(self, path: Path, profile: Profile, robot: Robot) -> None:
        self._session = _open(path)
        offered = input_shapes(profile, robot)
        self._feeds: dict[str, tuple[str, bool]] = {}
        for wanted in self._session.get_inputs():
            name, where = wanted.name, f"{path} and profile {profile.name}"
            if name not in offered:
                raise BadInput(f"{where}: {unknown_name('input', name, offered)}")
            batched = len(wanted.shape) == len(offered[name]) + 1
            if not _fits(wanted.shape, (1, *offered[name]) if batched else offered[name]):
                raise BadInput(f"{where}: input {name} has shape {wanted.shape}, but gets {offered[name]}")
            given = _kind(profile, name)
            # A cast cannot say whether a float picture should run to 1 or to 255, so none is made.
            if wanted.type not in _TYPES or np.dtype(_TYPES[wanted.type]).kind != np.dtype(given).kind:
                raise BadInput(f"{where}: input {name} is a {wanted.type}, but gets {given}")
            self._feeds[name] = _TYPES[wanted.type], batched
        self._outputs = _outputs(self._session, path, profile, robot)

    def reset(self) -> None:
        pass

    def infer(self, inputs: dict[str, Any]) -> dict[str, Any]:
        feeds = {
            name: np.asarray([inputs[name]] if batched else inputs[name], dtype=dtype)
            for name, (dtype, batched) in self._feeds.items()
        }
        return dict(zip(self._outputs, self._session.run(self._outputs, feeds), strict=True))


def _open(path: Path) -> Any:
    if not path.is_file():
        raise BadInput(f"student.path: there is no file {path}")
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Its errors reach the user through ours.
    # Idle threads would otherwise spin on the cores that physics and the controller need.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    usable = ("CUDAExecutionProvider", "CPUExecutionProvider")
    providers = [name for name in usable if name in onnxruntime.get_available_providers()]
    try:
        return onnxruntime.InferenceSession(str(path), options, providers=providers)
    except Exception as error:
        raise BadInput(
            f"student.path: {path} is not an ONNX model that runs: {one_line(error, 200)}"
        ) from error


def _outputs(session: Any, path: Path, profile: Profile, robot: Robot) -> list[str]:
    shapes = {output.name: output.shape for output in session.get_outputs()}
    actions, columns = profile.actions, profile.columns(robot)
    if actions.key not in shapes:
        raise BadInput(f"{path} and profile {profile.name}: {unknown_name('output', actions.key, shapes)}")
    if shapes[actions.key] and not _fits(shapes[actions.key][-1:], (columns,)):
        raise BadInput(
            f"{path} gives actions of shape {tuple(shapes[actions.key])}, "
            f"but profile {profile.name} needs (N, {columns})"
        )
    return [name for name in (actions.key, actions.done_key) if name in shapes]


def _kind(profile: Profile, key: str) -> str:
    if key in profile.images:
        return profile.images[key].dtype
    return "object" if key == profile.prompt_key else profile.state_dtype


def _fits(declared: Sequence[int | str | None], given: Sequence[int | None]) -> bool:
    return len(declared) == len(given) and all(
        not isinstance(size, int) or other in (None, size)
        for size, other in zip(declared, given, strict=True)
    )
