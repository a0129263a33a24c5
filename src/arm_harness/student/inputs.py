"""An observation as the arrays that a profile asks for."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arm_harness.core.geometry import Floats, Pose
from arm_harness.core.observation import CameraImage, Observation
from arm_harness.robot.profile import Robot
from arm_harness.student.profile import Frame, ImageInput, Profile, StatePart
from arm_harness.util.images import resize

CALIBRATION_VALUES = 16


def policy_inputs(
    profile: Profile, observation: Observation, instruction: str, robot: Robot
) -> dict[str, Any]:
    inputs: dict[str, Any] = {profile.prompt_key: instruction} if profile.prompt_key else {}
    for key, wanted in profile.images.items():
        image = observation.image(wanted.camera)
        inputs[key] = _pixels(image, wanted)
        if wanted.calibration_key:
            pose = image.base_from_camera
            values = (image.intrinsics.ravel(), pose.position_m, pose.quat)
            inputs[wanted.calibration_key] = np.concatenate(values, dtype=profile.state_dtype)
    state = _state(profile, observation, robot)
    for key, parts in profile.state.items():
        inputs[key] = np.concatenate([state[part] for part in parts], dtype=profile.state_dtype)
    return inputs


def input_shapes(profile: Profile, robot: Robot) -> dict[str, tuple[int | None, ...]]:
    """None stands for a side that only the camera knows."""
    joints = len(robot.joints)
    sizes = {"tool_position": 3, "tool_quaternion": 4, "tool_axis_angle": 3, "fingers": 2}
    sizes |= {"joints": joints, "joint_speeds": joints}
    shapes: dict[str, tuple[int | None, ...]] = {profile.prompt_key: ()} if profile.prompt_key else {}
    for key, image in profile.images.items():
        side = image.size_px
        shapes[key] = (side, side, 3) if image.layout == "hwc" else (3, side, side)
        if image.calibration_key:
            shapes[image.calibration_key] = (CALIBRATION_VALUES,)
    return shapes | {
        key: (sum(sizes.get(part, 1) for part in parts),) for key, parts in profile.state.items()
    }


def about_z(angle_deg: float, position_m: tuple[float, ...] = (0.0, 0.0, 0.0)) -> Pose:
    half = math.radians(angle_deg) / 2
    return Pose(np.array(position_m), np.array([0.0, 0.0, math.sin(half), math.cos(half)]))


def _pixels(image: CameraImage, wanted: ImageInput) -> NDArray[Any]:
    rgb: NDArray[Any] = image.rgb
    if wanted.size_px and rgb.shape[:2] != (wanted.size_px, wanted.size_px):
        side = wanted.size_px
        height, width = (max(1, each * side // max(rgb.shape[:2])) for each in rgb.shape[:2])
        top, left = (side - height) // 2, (side - width) // 2
        rgb = np.zeros((side, side, 3), dtype=np.uint8)
        rgb[top : top + height, left : left + width] = resize(image, width, height).rgb
    rgb = rgb[:: -1 if wanted.flip else 1, :: -1 if wanted.mirror else 1]
    if wanted.layout == "chw":
        rgb = rgb.transpose(2, 0, 1)
    # Always a copy: the teacher and the recording see the original after the policy has had this one.
    return np.array(rgb.astype(np.float32) / 255 if wanted.dtype == "float32" else rgb, order="C")


def _state(profile: Profile, observation: Observation, robot: Robot) -> dict[StatePart, Floats]:
    arm, frame = observation.arm, profile.frame
    tool = _in_frame(arm.tool, frame)
    per_rad = 180 / math.pi if frame.angle_unit == "deg" else 1.0
    grip = width = arm.width_m / frame.length_unit_m
    if gripper := profile.gripper:
        opened = min(max(arm.width_m / robot.gripper.open_width_m, 0.0), 1.0)
        grip = gripper.closed + opened * (gripper.open - gripper.closed)
    return {
        "tool_position": tool.position_m / frame.length_unit_m,
        "tool_quaternion": tool.quat,
        "tool_axis_angle": _axis_angle(tool.quat) * per_rad,
        "joints": arm.joints_rad * per_rad,
        "joint_speeds": arm.joint_speeds_rad_s * per_rad,
        "width": np.array([width]),
        "fingers": np.array([width / 2, -width / 2]),
        "gripper": np.array([grip]),
        "tick": np.array([float(observation.tick)]),
    }


def _in_frame(tool: Pose, frame: Frame) -> Pose:
    return about_z(frame.yaw_deg, frame.origin_m) @ tool @ about_z(frame.tool_yaw_deg)


def _axis_angle(quat: Floats) -> Floats:
    """With x positive and an angle up to 2 pi. The usual form jumps in sign where the tool points down."""
    quat = -quat if quat[0] < 0 else quat
    sine = math.hypot(*quat[:3])
    return quat[:3] * (2 * math.atan2(sine, quat[3]) / sine if sine > 1e-12 else 0.0)
