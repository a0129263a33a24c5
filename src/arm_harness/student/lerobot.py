"""A LeRobot checkpoint as a student. It runs in LeRobot's own Python, and gives whole chunks."""

import math
import weakref
from pathlib import Path
from typing import Any

from arm_harness.errors import BadInput, StudentError
from arm_harness.robot.profile import Robot
from arm_harness.settings.student import LeRobotSettings, StudentSettings
from arm_harness.student.profile import Actions, Frame, Gripper, ImageInput, Profile, StatePart
from arm_harness.util.guest import START_TIMEOUT_S, Guest

IMAGE_PREFIX = "observation.images."
EMPTY_CAMERA = "empty_camera"
"""Such a picture must be left out, and the policy then masks it."""
PROMPT_KEY = "task"
MAX_RADIANS = 2 * math.pi
"""A checkpoint whose joint actions are ever larger than this counts in degrees."""


def checkpoint_folder(path: str) -> Path | None:
    """Where the weights are, if on this machine. A training run keeps its latest three folders down."""
    places = (Path(path, inside) for inside in (".", "pretrained_model", "checkpoints/last/pretrained_model"))
    return next((place for place in places if (place / "model.safetensors").is_file()), None)


class LeRobotModel:
    def __init__(self, student: StudentSettings, settings: LeRobotSettings) -> None:
        self._name, self._timeout_s, self._settings = student.path, student.timeout_s, settings
        folder = checkpoint_folder(student.path)
        if folder is None and Path(student.path).exists():
            raise BadInput(f"{student.path} is not a LeRobot checkpoint: it holds no model.safetensors")
        self._guest = Guest(
            "lerobot_policy",
            settings.required_python(),
            title="the LeRobot policy",
            setting="lerobot.python",
            fault=StudentError,
        )
        weakref.finalize(self, self._guest.close)
        facts = self._guest.call(
            "open", START_TIMEOUT_S, name=str(folder or student.path), device=settings.device
        )
        self._inputs: dict[str, list[int]] = facts["inputs"]
        self._columns: int = facts["columns"]
        self._rows: int | None = facts["rows"]
        self._largest_action: list[float] | None = facts["largest_action"]
        self._fps: float | None = settings.fps or facts["fps"]

    def reset(self) -> None:
        self._guest.call("reset", self._timeout_s)

    def infer(self, inputs: dict[str, Any]) -> dict[str, Any]:
        arrays = {key: value for key, value in inputs.items() if key != PROMPT_KEY}
        task = inputs.get(PROMPT_KEY, "")
        return {"actions": self._guest.call("infer", self._timeout_s, inputs=arrays, task=task)}

    def world_profile(self) -> Profile:
        """For a foreign world, whose state and actions the checkpoint was trained on as they are."""
        if len(self._state_keys) > 1:
            raise BadInput(f"{self._name} takes {' and '.join(self._state_keys)}; give a student.profile")
        return Profile(
            name="lerobot",
            rate_hz=self._fps or 20,
            prompt_key=PROMPT_KEY,
            images=self._images(),
            state=dict.fromkeys(self._state_keys, ("rest",)),
            actions=Actions(space="opaque", execute=self._rows),
        )

    def arm_profile(self, robot: Robot) -> Profile:
        """LeRobot's convention for an arm: the state and each action are joint angles, then the gripper."""
        joints = len(robot.joints)
        sizes = {"action": self._columns} | {key: self._inputs[key][0] for key in self._state_keys}
        for key, size in sizes.items():
            if size != joints + 1:
                raise BadInput(
                    f"{self._name} has {size} values in {key}, but {robot.name} has {joints} joints and a "
                    "gripper; if they are not joint angles, say what they are in a student.profile"
                )
        if self._fps is None:
            raise BadInput(f"the data set of {self._name} is not here to give its rate; set lerobot.fps")
        if self._largest_action is None:
            raise BadInput(f"{self._name} has no statistics that show its units; give a student.profile")
        *largest_angles, largest_grip = self._largest_action
        in_degrees = max(largest_angles) > MAX_RADIANS
        parts: tuple[StatePart, ...] = ("joints", "gripper")
        return Profile(
            name="lerobot",
            rate_hz=self._fps,
            joints=joints,
            prompt_key=PROMPT_KEY,
            images=self._images(),
            state=dict.fromkeys(self._state_keys, parts),
            frame=Frame(angle_unit="deg" if in_degrees else "rad"),
            gripper=self._gripper(largest_grip, robot),
            actions=Actions(space="joint", mode="absolute", execute=self._rows),
        )

    def _gripper(self, largest: float, robot: Robot) -> Gripper | None:
        """From 0 to 100, or a width in metres. Any other range does not say which end is open."""
        if largest > MAX_RADIANS:
            return Gripper(open=100.0, closed=0.0)
        if largest <= robot.gripper.open_width_m * 1.01:
            return None
        raise BadInput(
            f"the gripper of {self._name} goes up to {largest:.3g}, which is neither a percentage nor a "
            "width in metres; say what it is in a student.profile"
        )

    @property
    def _state_keys(self) -> list[str]:
        return [key for key, shape in self._inputs.items() if len(shape) == 1]

    def _images(self) -> dict[str, ImageInput]:
        images = {}
        for key, shape in self._inputs.items():
            name = key.removeprefix(IMAGE_PREFIX)
            if len(shape) == 3 and not name.startswith(EMPTY_CAMERA):
                camera = self._settings.cameras.get(name, name)
                images[key] = ImageInput(camera=camera, size_px=(shape[1], shape[2]))
        return images
