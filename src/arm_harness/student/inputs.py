"""An observation as the named arrays that a policy takes."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from arm_harness.errors import StudentError
from arm_harness.geometry import Floats
from arm_harness.observation import ArmState, CameraImage, Observation
from arm_harness.student.profile import ImageInput, Profile, StatePart
from arm_harness.util.images import resize

CALIBRATION_VALUES = 16
_DROID_AXES = np.array([[0.0, 0.0, -1.0], [-1.0, 0.0, 0.0], [0.0, 1.0, 0.0]])
"""From the tool's axes to those in which GR00T was trained on DROID."""


def arm_inputs(
    profile: Profile, observation: Observation, instruction: str, open_width_m: float
) -> dict[str, Any]:
    """For an arm that we drive. The state is worked out from what its sensors measure."""
    arms = [_measured_parts(profile, arm, observation.tick, open_width_m) for arm in observation.arms]
    state = [arms[owner][part] for part, owner in zip(profile.state_parts, profile.state_owners, strict=True)]
    return _inputs(profile, observation, instruction, state)


def foreign_inputs(profile: Profile | None, observation: Observation, instruction: str) -> dict[str, Any]:
    """For a foreign world. Its own state vector is passed on, divided among the profile's keys."""
    if profile:
        return _inputs(profile, observation, instruction, split_state(profile, observation.state))
    return {
        "images": {image.name: image.rgb.copy() for image in observation.images},
        "state": observation.state.copy(),
        "prompt": observation.instruction or instruction,
    }


def split_state(profile: Profile, state: Floats) -> list[Floats]:
    """A foreign world's state vector, cut into the profile's parts."""
    if not profile.state:
        return []
    ends = np.cumsum([profile.size_of(part) for part in profile.state_parts])
    if len(state) < ends[-1] or (len(state) > ends[-1] and "rest" not in profile.state_parts):
        raise StudentError(
            f"the world's state has {len(state)} values, but profile {profile.name} describes {ends[-1]}"
        )
    return np.split(state, ends[:-1])


def input_shapes(profile: Profile) -> dict[str, tuple[int | None, ...]]:
    """None stands for a size that only the camera or the world knows."""
    shapes: dict[str, tuple[int | None, ...]] = {profile.prompt_key: ()} if profile.prompt_key else {}
    for key, image in profile.images.items():
        height, width = image.size_px or (None, None)
        shapes[key] = (height, width, 3) if image.layout == "hwc" else (3, height, width)
        if image.calibration_key:
            shapes[image.calibration_key] = (CALIBRATION_VALUES,)
    for key, parts in profile.state.items():
        shapes[key] = (None,) if "rest" in parts else (sum(map(profile.size_of, parts)),)
    return shapes


def turned_over(rgb: NDArray[Any], wanted: ImageInput) -> NDArray[Any]:
    """Flipped and mirrored as the profile says. Doing it twice gives the picture back."""
    if wanted.flip:
        rgb = cv2.flip(rgb, 0)
    return cv2.flip(rgb, 1) if wanted.mirror else rgb


def _inputs(
    profile: Profile, observation: Observation, instruction: str, state: list[Floats]
) -> dict[str, Any]:
    """`state` has one array for each of the profile's parts."""
    inputs: dict[str, Any] = {}
    if profile.prompt_key:
        inputs[profile.prompt_key] = observation.instruction or instruction
    pictures = inputs.setdefault(profile.images_key, {}) if profile.images_key else inputs
    for key, wanted in profile.images.items():
        image = observation.image(wanted.camera)
        pictures[key] = _pixels(image, wanted)
        if wanted.calibration_key:
            pose = image.base_from_camera
            values = (image.intrinsics.ravel(), pose.position_m, pose.quat)
            inputs[wanted.calibration_key] = np.concatenate(values, dtype=profile.state_dtype)
    remaining = iter(state)
    for key, parts in profile.state.items():
        inputs[key] = np.concatenate([next(remaining) for _ in parts], dtype=profile.state_dtype)
    return inputs


def _pixels(image: CameraImage, wanted: ImageInput) -> NDArray[Any]:
    rgb = turned_over(_fitted(image, *wanted.size_px) if wanted.size_px else image.rgb, wanted)
    if wanted.layout == "chw":
        rgb = rgb.transpose(2, 0, 1)
    if wanted.dtype == "float32":
        rgb = rgb.astype(np.float32) / 255
    # Always a copy: the teacher and the recording see the original after the policy has had this one.
    return np.array(rgb, order="C")


def _fitted(image: CameraImage, height: int, width: int) -> NDArray[Any]:
    """Scaled to fit without stretching, and centred on black."""
    given_height, given_width = image.rgb.shape[:2]
    if (given_height, given_width) == (height, width):
        return image.rgb
    inner_height = max(1, min(height, given_height * width // given_width))
    inner_width = max(1, min(width, given_width * height // given_height))
    top, left = (height - inner_height) // 2, (width - inner_width) // 2
    rgb = np.zeros((height, width, 3), dtype=np.uint8)
    rgb[top : top + inner_height, left : left + inner_width] = resize(image, inner_width, inner_height).rgb
    return rgb


def _measured_parts(
    profile: Profile, arm: ArmState, tick: int, open_width_m: float
) -> dict[StatePart, Floats]:
    frame, gripper = profile.frame, profile.gripper
    tool = frame.theirs(arm.tool)
    width = arm.width_m / frame.length_unit_m
    opening = min(max(arm.width_m / open_width_m, 0.0), 1.0)
    grip = gripper.closed + opening * (gripper.open - gripper.closed) if gripper else width
    return {
        "tool_position": tool.position_m / frame.length_unit_m,
        "tool_quaternion": tool.quat,
        "tool_axis_angle": axis_angle(tool.quat) / frame.angle_unit_rad,
        "eef_9d": np.append(tool.position_m / frame.length_unit_m, (tool.rotation @ _DROID_AXES)[:2]),
        "joints": arm.joints_rad / frame.angle_unit_rad,
        "joint_speeds": arm.joint_speeds_rad_s / frame.angle_unit_rad,
        "width": np.array([width]),
        "fingers": np.array([width / 2, -width / 2]),
        "gripper": np.array([grip]),
        "opening": np.array([opening]),
        "tick": np.array([float(tick)]),
    }


def axis_angle(quat: Floats) -> Floats:
    """With x positive and an angle up to 2 pi. The usual form jumps in sign where the tool points down."""
    quat = -quat if quat[0] < 0 else quat
    sine = math.hypot(*quat[:3])
    return quat[:3] * (2 * math.atan2(sine, quat[3]) / sine if sine > 1e-12 else 0.0)
