"""A student profile: what a policy that was trained elsewhere takes in, and what its numbers mean."""

from typing import Literal, TypeAlias

from pydantic import Field, PositiveFloat, model_validator

from arm_harness.core.errors import BadInput
from arm_harness.robot.profile import Robot
from arm_harness.settings.files import Section, load_model
from arm_harness.util.resources import find_config

Camera: TypeAlias = Literal["front", "side", "wrist"]
StatePart: TypeAlias = Literal[
    "tool_position",
    "tool_quaternion",
    "tool_axis_angle",
    "joints",
    "joint_speeds",
    "width",
    "fingers",
    "gripper",
    "tick",
]
Vector: TypeAlias = tuple[float, float, float]


class ImageInput(Section):
    camera: Camera
    size_px: int | None = Field(None, ge=8, le=2048)
    """Fit the picture into a square of this side, centred on black. By default it is sent as it is."""
    mirror: bool = False
    """Swap left and right."""
    flip: bool = False
    """Swap top and bottom."""
    layout: Literal["hwc", "chw"] = "hwc"
    dtype: Literal["uint8", "float32"] = "uint8"
    """`float32` runs from 0 to 1."""
    calibration_key: str = ""
    """Also send 16 numbers about the camera's own picture: the 3x3 intrinsics, position and quaternion."""


class Frame(Section):
    origin_m: Vector = (0.0, 0.0, 0.0)
    """Where the arm's base is in the policy's world."""
    yaw_deg: float = 0.0
    """The heading of the base's x axis in the policy's world."""
    tool_yaw_deg: float = 0.0
    """The turn about its z axis from our tool frame to the policy's."""
    length_unit_m: PositiveFloat = 1.0
    """The unit of the lengths in the state: 0.001 for millimetres."""
    angle_unit: Literal["rad", "deg"] = "rad"
    """The unit of the angles in the state."""


class Gripper(Section):
    open: float
    closed: float
    """The policy's values for wide open and shut."""
    binary: bool = False
    """Go to whichever end is nearer."""

    @model_validator(mode="after")
    def _has_a_range(self) -> "Gripper":
        if self.open == self.closed:
            raise ValueError("open and closed must differ")
        return self


class Actions(Section):
    key: str = "actions"
    space: Literal["tool", "joint"]
    mode: Literal["step", "from_start", "absolute"] = "step"
    """A row counts from the row before, from the chunk's start, or (joints only) from zero."""
    axes: Literal["world", "tool"] = "world"
    scale_m: PositiveFloat = 1.0
    scale_rad: PositiveFloat = 1.0
    """What an action of 1 means."""
    clip: PositiveFloat | None = None
    """Bound each motion value, before scaling, as the controller used in training did."""
    gain: float = Field(1.0, gt=0, le=2)
    """The share of each offset that the controller used in training really moved. Too large overshoots."""
    execute: int | None = Field(None, ge=1)
    """Use only this many rows of each answer."""
    done_key: str = ""
    """An output that says, when above 0.5, that the task is complete. It may be left out."""

    @model_validator(mode="after")
    def _options_fit(self) -> "Actions":
        if self.mode == "absolute" and (self.space != "joint" or self.gain != 1):
            raise ValueError("mode absolute needs space joint and a gain of 1")
        if self.axes == "tool" and self.space != "tool":
            raise ValueError("axes tool needs space tool")
        return self


class Profile(Section):
    version: int = Field(1, ge=1, le=1)
    name: str = Field(min_length=1, max_length=64)
    rate_hz: float = Field(ge=1, le=1000)
    joints: int | None = Field(None, ge=1)
    """How many joints the policy was trained for. By default any arm will do."""
    prompt_key: str = ""
    images: dict[str, ImageInput] = Field(default_factory=dict, max_length=8)
    state: dict[str, tuple[StatePart, ...]] = Field(default_factory=dict, max_length=16)
    state_dtype: Literal["float32", "float64"] = "float32"
    frame: Frame = Frame()
    gripper: Gripper | None = None
    """Without it, the gripper's value is its width, in the frame's length unit."""
    actions: Actions

    @model_validator(mode="after")
    def _keys_are_usable(self) -> "Profile":
        keys = [
            *self.images,
            *self.state,
            self.prompt_key,
            *(i.calibration_key for i in self.images.values()),
        ]
        for key in filter(None, keys):
            if keys.count(key) > 1:
                raise ValueError(f"the key {key!r} is used twice")
        if not (self.images or self.state) or not all(self.state.values()):
            raise ValueError("a profile needs images or state, and each state key needs a part")
        return self

    def columns(self, robot: Robot) -> int:
        """Of one action: the motion, then the gripper."""
        return (6 if self.actions.space == "tool" else len(robot.joints)) + 1


def load_profile(name_or_file: str, robot: Robot) -> Profile:
    profile = load_model(Profile, find_config("student profile", "students", name_or_file))
    if profile.joints not in (None, len(robot.joints)):
        raise BadInput(
            f"student profile {profile.name} is for an arm with {profile.joints} joints, "
            f"but {robot.name} has {len(robot.joints)}"
        )
    return profile
