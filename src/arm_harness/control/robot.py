"""A robot profile: which URDF, which joints, which limits."""

from pathlib import Path

from pydantic import Field, PositiveFloat, model_validator

from arm_harness.control.wiring import Wiring
from arm_harness.resources import find_config, shipped
from arm_harness.settings.files import Section, load_model


class GripperProfile(Section):
    joint: str
    """The finger joint that is driven and reported."""
    open_width_m: PositiveFloat = 0.08
    width_per_joint: PositiveFloat = 2.0
    """The full width for each unit of `joint`."""
    speed_m_s: PositiveFloat = 0.2
    """How fast the width changes."""

    def width_of(self, joint: float) -> float:
        return joint * self.width_per_joint

    def joint_of(self, width_m: float) -> float:
        return width_m / self.width_per_joint


class Limits(Section):
    tool_speed_m_s: PositiveFloat = 0.25
    joint_acceleration_rad_s2: PositiveFloat = 10.0
    workspace_low_m: tuple[float, float, float] = (0.2, -0.45, 0.0)
    workspace_high_m: tuple[float, float, float] = (0.75, 0.45, 0.6)
    table_clearance_m: float = 0.008
    """The least height of the tool frame. It covers what the fingertips add."""
    ik_residual_m: PositiveFloat = 0.001
    ik_residual_rad: PositiveFloat = 0.01


class Robot(Section):
    version: int = Field(1, ge=1, le=1)
    name: str
    urdf: Path
    base_frame: str
    tool_frame: str
    joints: tuple[str, ...] = Field(min_length=1, max_length=16)
    home_rad: tuple[float, ...]
    gripper: GripperProfile
    limits: Limits = Limits()
    ros: Wiring = Wiring()

    @model_validator(mode="after")
    def _home_fits(self) -> "Robot":
        if len(self.home_rad) != len(self.joints):
            raise ValueError(f"home_rad has {len(self.home_rad)} values for {len(self.joints)} joints")
        return self

    def urdf_text(self) -> str:
        return self.urdf.read_text(encoding="utf-8")


def load_robot(name_or_file: str) -> Robot:
    """`urdf` is looked for beside the profile, then among the shipped ones."""
    path = find_config("robot", "robots", name_or_file)
    robot = load_model(Robot, path)
    beside = path.resolve().parent / robot.urdf
    return robot.model_copy(update={"urdf": beside if beside.exists() else shipped("urdf", str(robot.urdf))})
