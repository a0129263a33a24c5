"""Any ONNX file as a policy. Its inputs and outputs are matched to a profile's keys by name."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from arm_harness.errors import BadInput, one_line, unknown_name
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

    def __init__(self, path: Path, profile: Profile) -> None:
        self._session = _open(path)
        where = f"{path} and profile {profile.name}"
        inputs = self._session.get_inputs()
        offered = input_shapes(profile)
        for wanted in inputs:
            if wanted.name not in offered:
                raise BadInput(f"{where}: {unknown_name('input', wanted.name, offered)}")
        self.profile = _for_inputs(profile, {wanted.name: wanted.shape for wanted in inputs})
        """With only the pictures that the model takes, at the sizes that it fixes."""
        self._feeds = {wanted.name: _feed(wanted, self.profile, where) for wanted in inputs}
        self._outputs = _outputs(self._session, path, profile)

    def reset(self) -> None:
        pass

    def infer(self, inputs: dict[str, Any]) -> dict[str, Any]:
        feeds = {
            name: np.asarray([inputs[name]] if batched else inputs[name], dtype=dtype)
            for name, (dtype, batched) in self._feeds.items()
        }
        outputs = zip(self._outputs, self._session.run(self._outputs, feeds), strict=True)
        return {name: value[0] if value.ndim == 3 and len(value) == 1 else value for name, value in outputs}


def _for_inputs(profile: Profile, shapes: dict[str, list[Any]]) -> Profile:
    images = {}
    for key, image in profile.images.items():
        if key not in shapes and image.calibration_key not in shapes:
            continue
        declared = shapes.get(key, [])
        size = tuple(declared[-2:] if image.layout == "chw" else declared[-3:-1])
        is_fixed = len(size) == 2 and all(isinstance(side, int) for side in size)
        images[key] = image.model_copy(update={"size_px": size}) if is_fixed and not image.size_px else image
    return profile.model_copy(update={"images": images, "images_key": ""})


def _feed(wanted: Any, profile: Profile, where: str) -> tuple[str, bool]:
    """The type in which the model takes this input, and whether it wants a batch axis."""
    shape = input_shapes(profile)[wanted.name]
    batched = len(wanted.shape) == len(shape) + 1
    if not _fits(wanted.shape, (1, *shape) if batched else shape):
        raise BadInput(f"{where}: input {wanted.name} has shape {wanted.shape}, but gets {shape}")
    given = _dtype(profile, wanted.name)
    # A cast cannot say whether a float picture should run to 1 or to 255, so none is made.
    if wanted.type not in _TYPES or np.dtype(_TYPES[wanted.type]).kind != np.dtype(given).kind:
        raise BadInput(f"{where}: input {wanted.name} is a {wanted.type}, but gets {given}")
    return _TYPES[wanted.type], batched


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


def _outputs(session: Any, path: Path, profile: Profile) -> list[str]:
    shapes = {output.name: output.shape for output in session.get_outputs()}
    actions, columns = profile.actions, profile.columns
    if actions.key not in shapes:
        raise BadInput(f"{path} and profile {profile.name}: {unknown_name('output', actions.key, shapes)}")
    if shapes[actions.key] and not _fits(shapes[actions.key][-1:], (columns,)):
        raise BadInput(
            f"{path} gives actions of shape {tuple(shapes[actions.key])}, "
            f"but profile {profile.name} needs (N, {columns})"
        )
    return [name for name in (actions.key, actions.done_key) if name in shapes]


def _dtype(profile: Profile, key: str) -> str:
    if key in profile.images:
        return profile.images[key].dtype
    return "object" if key == profile.prompt_key else profile.state_dtype


def _fits(declared: Sequence[int | str | None], given: Sequence[int | None]) -> bool:
    return len(declared) == len(given) and all(
        not isinstance(size, int) or other in (None, size)
        for size, other in zip(declared, given, strict=True)
    )
