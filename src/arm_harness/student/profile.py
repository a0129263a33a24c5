"""A student profile: what a policy that was trained elsewhere takes in, and what its numbers mean."""

import math
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field, FiniteFloat, NonNegativeInt, PositiveFloat, field_validator, model_validator

from arm_harness.errors import BadInput, unknown_name
from arm_harness.geometry import Pose
from arm_harness.robot.description import Description
from arm_harness.robot.profile import Robot, find_urdf
from arm_harness.robot.urdf_file import read_urdf
from arm_harness.settings.files import Section, load_model, validate
from arm_harness.student.cameras import Calibration
from arm_harness.util.resources import find_config

OPEN_WIDTH_M = 0.08

StatePart: TypeAlias = Literal[
    "tool_position",
    "tool_quaternion",
    "tool_axis_angle",
    "eef_9d",
    "joints",
    "joint_speeds",
    "width",
    "fingers",
    "gripper",
    "opening",
    "tick",
    "rest",
]
ArmName: TypeAlias = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,31}$")]
Side: TypeAlias = Annotated[int, Field(ge=8, le=2048)]


class ImageInput(Section):
    camera: str = Field(min_length=1, max_length=64)
    size_px: tuple[Side, Side] | None = None
    """Fit the picture into this height and width, centred on black. One number means a square."""
    mirror: bool = False
    """Swap left and right."""
    flip: bool = False
    """Swap top and bottom."""
    layout: Literal["hwc", "chw"] = "hwc"
    dtype: Literal["uint8", "float32"] = "uint8"
    """`float32` runs from 0 to 1."""
    calibration_key: str = ""
    """Also send 16 numbers about the camera's own picture: the 3x3 intrinsics, position and quaternion."""
    calibration: Calibration | None = None
    """Where a served client's camera is, so that the teacher is shown paths and can point."""

    @field_validator("size_px", mode="before")
    @classmethod
    def _one_number_is_a_square(cls, given: object) -> object:
        return (given, given) if isinstance(given, int | float | str) else given


class Frame(Section):
    origin_m: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Where the arm's base is in the policy's world."""
    yaw_deg: float = 0.0
    """The heading of the base's x axis in the policy's world."""
    tool_yaw_deg: float = 0.0
    """The turn about its z axis from our tool frame to the policy's."""
    tool_offset_m: float = 0.0
    """How far along our tool's z axis the point is whose position the state gives."""
    length_unit_m: PositiveFloat = 1.0
    """The unit of the lengths in the state: 0.001 for millimetres."""
    angle_unit: Literal["rad", "deg"] = "rad"
    """The unit of the angles in the state, and of joint actions unless `actions.scale_rad` is given."""

    @property
    def angle_unit_rad(self) -> float:
        return math.radians(1) if self.angle_unit == "deg" else 1.0

    @property
    def world_from_base(self) -> Pose:
        return _about_z(self.yaw_deg, self.origin_m)

    @property
    def tool_from_policy_tool(self) -> Pose:
        return _about_z(self.tool_yaw_deg, (0.0, 0.0, self.tool_offset_m))

    def theirs(self, tool: Pose) -> Pose:
        """A tool's pose as the policy's world states it, though still in metres."""
        return self.world_from_base @ tool @ self.tool_from_policy_tool

    def ours(self, stated: Pose) -> Pose:
        return self.world_from_base.inverse() @ stated @ self.tool_from_policy_tool.inverse()


class Gripper(Section):
    open: float
    closed: float
    """The policy's values for wide open and shut."""
    given_as: tuple[float, float] | None = None
    """What the policy's answers have for open and shut, if that is not what its world takes."""
    binary: bool = False
    """Go to whichever end is nearer."""
    open_width_m: PositiveFloat = OPEN_WIDTH_M
    """How wide a foreign world's gripper opens. For an arm that we drive, the robot profile says."""

    @model_validator(mode="after")
    def _has_a_range(self) -> "Gripper":
        if self.open == self.closed or (self.given_as and self.given_as[0] == self.given_as[1]):
            raise ValueError("open and closed must differ")
        return self


class ToolBox(Section):
    """The box in the base's frame inside which our corrections keep a foreign world's tool."""

    low_m: tuple[float, float, float]
    high_m: tuple[float, float, float]

    @model_validator(mode="after")
    def _has_room(self) -> "ToolBox":
        if not all(low < high for low, high in zip(self.low_m, self.high_m, strict=True)):
            raise ValueError("low_m must be below high_m along each axis")
        return self


class Actions(Section):
    key: str = "actions"
    space: Literal["tool", "position", "joint", "opaque"]
    """Each arm's columns are its motion, then its gripper. `position` is `tool` without the rotation."""
    arms: int = Field(1, ge=1, le=4)
    mode: Literal["step", "from_start", "absolute"] = "step"
    """A row counts from the row before, from the chunk's start, or from zero."""
    axes: Literal["world", "tool"] = "world"
    scale_m: PositiveFloat = 1.0
    scale_rad: PositiveFloat | None = None
    """What an action of 1 means."""
    clip: PositiveFloat | None = None
    """Bound each motion value, before scaling, as the controller used in training did."""
    gain: float = Field(1.0, gt=0, le=2)
    """The share of each offset that the controller used in training really moved. Too large overshoots."""
    execute: int | None = Field(None, ge=1)
    """Use only this many rows of each answer."""
    done_key: str = ""
    """An output that says, when above 0.5, that the task is complete. It may be left out."""
    gripper_columns: tuple[NonNegativeInt, ...] = Field((), max_length=64)
    """Of an opaque space, counted from 0."""

    @model_validator(mode="after")
    def _options_fit(self) -> "Actions":
        if self.mode == "absolute" and (self.space == "opaque" or self.axes == "tool" or self.gain != 1):
            raise ValueError("mode absolute needs a described space, axes world and a gain of 1")
        if self.axes == "tool" and self.space != "tool":
            raise ValueError("axes tool needs space tool")
        if self.gripper_columns and self.space != "opaque":
            raise ValueError("gripper_columns needs space opaque; otherwise it is each arm's last column")
        return self


class Profile(Section):
    version: int = Field(1, ge=1, le=1)
    name: str = Field(min_length=1, max_length=64)
    rate_hz: float = Field(ge=1, le=1000)
    joints: int | None = Field(None, ge=1, le=64)
    """How many joints of one arm the policy was trained for. By default any arm will do."""
    urdf: str = ""
    """A foreign world's arms, whose root link is then the base. By default one arm is the setting `robot`."""
    tools: dict[ArmName, str] = Field(default_factory=dict, max_length=4)
    """Each arm's name, in the order of the columns, and the link of its tool in `urdf`."""
    prompt_key: str = ""
    images: dict[str, ImageInput] = Field(default_factory=dict, max_length=8)
    images_key: str = ""
    """Put the pictures in a map of their own under this key."""
    state: dict[str, tuple[StatePart, ...]] = Field(default_factory=dict, max_length=16)
    state_dtype: Literal["float32", "float64"] = "float32"
    frame: Frame = Frame()
    gripper: Gripper | None = None
    """Without it, the gripper's value is its width, in the frame's length unit."""
    workspace: ToolBox | None = None
    """Without it, one correction takes the tool only a short way."""
    table_z_m: FiniteFloat | None = None
    """The height of a foreign world's table above the base. No correction goes under it."""
    actions: Actions

    @model_validator(mode="after")
    def _keys_are_usable(self) -> "Profile":
        calibration_keys = [image.calibration_key for image in self.images.values()]
        keys = [*self.images, *self.state, self.prompt_key, self.images_key, *calibration_keys]
        for key in filter(None, keys):
            if keys.count(key) > 1:
                raise ValueError(f"the key {key!r} is used twice")
        if not (self.images or self.state) or not all(self.state.values()):
            raise ValueError("a profile needs images or state, and each state key needs a part")
        if "rest" in self.state_parts[:-1]:
            raise ValueError("rest must be the last part of the state")
        if (self.urdf or self.tools) and not (self.urdf and len(self.tools) == self.actions.arms):
            raise ValueError(f"urdf and tools go together, with a tool for each of {self.actions.arms} arms")
        return self

    @property
    def arm_names(self) -> list[str]:
        """The only arm of a rig has no name."""
        count = self.actions.arms
        usual = ["left", "right"] if count == 2 else [f"arm{number + 1}" for number in range(count)]
        return [""] if count == 1 else list(self.tools) or usual

    @property
    def open_width_m(self) -> float:
        return self.gripper.open_width_m if self.gripper else OPEN_WIDTH_M

    @property
    def state_owners(self) -> list[int]:
        """Whose each of the state's parts is: the first `joints` is the first arm's, and so on."""
        parts = self.state_parts
        return [parts[:place].count(part) % self.actions.arms for place, part in enumerate(parts)]

    @property
    def state_parts(self) -> list[StatePart]:
        return [part for parts in self.state.values() for part in parts]

    @property
    def uses_joints(self) -> bool:
        return self.actions.space == "joint" or not {"joints", "joint_speeds"}.isdisjoint(self.state_parts)

    def size_of(self, part: StatePart) -> int:
        """How many values it has. `rest` has as many as are left over, which here counts as none."""
        if part in ("joints", "joint_speeds"):
            return self.joints or 0
        sizes = {"tool_position": 3, "tool_quaternion": 4, "tool_axis_angle": 3, "fingers": 2, "rest": 0}
        return (sizes | {"eef_9d": 9}).get(part, 1)

    @property
    def columns(self) -> int | None:
        """Of one row of actions. An opaque space may have any number."""
        if self.actions.space == "opaque":
            return None
        motion = {"tool": 6, "position": 3, "joint": self.size_of("joints")}[self.actions.space]
        return (motion + 1) * self.actions.arms

    @property
    def gripper_columns(self) -> tuple[int, ...]:
        if self.columns is None:
            return self.actions.gripper_columns
        each_arm = self.columns // self.actions.arms
        return tuple(range(each_arm - 1, self.columns, each_arm))

    @property
    def action_m(self) -> float:
        """How far an action of 1 really moves the tool."""
        return self.actions.scale_m * self.actions.gain

    @property
    def action_rad(self) -> float:
        """How far an action of 1 really turns the tool or a joint."""
        unit_rad = self.frame.angle_unit_rad if self.actions.space == "joint" else 1.0
        return (self.actions.scale_rad or unit_rad) * self.actions.gain


STATE_ONLY = Profile(
    name="state-only", rate_hz=20, state={"state": ("rest",)}, actions=Actions(space="opaque")
)
"""For a model that is given no profile, and takes a foreign world's state alone."""


def load_profile(name_or_file: str) -> Profile:
    path = find_config("student profile", "students", name_or_file)
    profile = load_model(Profile, path)
    if not profile.urdf:
        return profile
    profile = profile.model_copy(update={"urdf": str(find_urdf(profile.urdf, path.resolve()))})
    for arm in arms_of(profile):
        profile = with_joints_of(profile, arm)
    return profile


def arms_of(profile: Profile) -> list[Robot]:
    """Those in its URDF. An arm's joints are the ones that lead to its tool, in that order."""
    urdf, arms = Path(profile.urdf), []
    description = Description(read_urdf(urdf, {}), urdf)
    for name, link in profile.tools.items():
        where = f"student profile {profile.name}, tools.{name}"
        if link not in description.links:
            raise BadInput(f"{where}: {unknown_name('link', link, description.links)}")
        joints = [j for j in description.down_to(link) if j.kind != "fixed" and j.mimic.leader == j.name]
        arm = {
            "name": name,
            "urdf": urdf,
            "base_frame": description.root,
            "tool_frame": link,
            "joints": [joint.name for joint in joints],
            "home_rad": [(j.lower + j.upper) / 2 if math.isfinite(j.upper) else 0.0 for j in joints],
            "gripper": {"joint": ""},
        }
        arms.append(validate(Robot, arm, {}, where))
    return arms


def with_joints_of(profile: Profile, robot: Robot) -> Profile:
    for arm in robot.by_arm.values():
        if profile.joints not in (None, len(arm.joints)):
            raise BadInput(
                f"student profile {profile.name} is for an arm with {profile.joints} joints, "
                f"but {arm.name} has {len(arm.joints)}"
            )
        profile = profile.model_copy(update={"joints": len(arm.joints)})
    return profile


def check_drives(profile: Profile, robot: Robot) -> None:
    """Raises BadInput unless the policy can drive this arm through our own controller."""
    actions = profile.actions
    foreign = {
        "opaque actions": actions.space == "opaque",
        "a state part `rest`": "rest" in profile.state_parts,
        "absolute poses": actions.mode == "absolute" and actions.space != "joint",
        "a `urdf` of its own": bool(profile.urdf),
    }
    for what in filter(foreign.get, foreign):
        raise BadInput(
            f"student profile {profile.name} has {what}, "
            "so it is for a foreign world: use it with `serve` or `sim --env`"
        )
    if actions.arms != len(robot.by_arm):
        raise BadInput(
            f"student profile {profile.name} has actions.arms {actions.arms}, "
            f"but {robot.name} has {len(robot.by_arm)}"
        )
    cameras = [camera.name for camera in robot.cameras]
    for key, image in profile.images.items():
        if image.camera not in cameras:
            unknown = unknown_name("camera", image.camera, cameras)
            raise BadInput(f"student profile {profile.name}, images.{key}: {unknown}")


@cache
def _about_z(angle_deg: float, position_m: tuple[float, ...]) -> Pose:
    half = math.radians(angle_deg) / 2
    return Pose(np.array(position_m), np.array([0.0, 0.0, math.sin(half), math.cos(half)]))
