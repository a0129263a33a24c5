"""The keys of a robot profile: which URDF, which joints, which limits."""

from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import SubElement

from pydantic import Field, PositiveFloat, field_validator, model_validator

from arm_harness.brief import Brief
from arm_harness.observation import CAMERAS
from arm_harness.robot.description import Description, Joint, spaced
from arm_harness.robot.limits import Limits, Triple
from arm_harness.robot.simulated import Simulated
from arm_harness.robot.urdf_file import read_urdf
from arm_harness.robot.wiring import DEFAULT_CAMERAS, Cameras, Wiring
from arm_harness.settings.files import Section
from arm_harness.settings.task import Task


class GripperProfile(Section):
    joint: str
    """The finger joint that is driven and reported."""
    open_width_m: PositiveFloat = 0.08
    width_per_joint: float = 2.0
    """The full width for each unit of `joint`. Negative if the joint closes the gripper as it grows."""
    closed_joint: float = 0.0
    """The value of `joint` at zero width."""
    speed_m_s: PositiveFloat = 0.2
    """How fast the width changes."""

    @field_validator("width_per_joint")
    @classmethod
    def _not_zero(cls, slope: float) -> float:
        if abs(slope) < 1e-9:
            raise ValueError("must not be zero")
        return slope

    def width_of(self, joint: float) -> float:
        return (joint - self.closed_joint) * self.width_per_joint

    def joint_of(self, width_m: float) -> float:
        return self.closed_joint + width_m / self.width_per_joint


class ToolMount(Section):
    """Adds the tool frame to a URDF that lacks it."""

    link: str
    xyz_m: Triple = (0.0, 0.0, 0.0)
    rpy_rad: Triple = (0.0, 0.0, 0.0)


class Robot(Section):
    version: int = Field(1, ge=1, le=1)
    extends: str = ""
    """A shipped profile or a file, whose values this one starts from."""
    name: str
    urdf: Path
    xacro_args: tuple[tuple[str, str], ...] = ()
    prefix: str = ""
    """Put before each joint and link name of the profile, and of the URDF if that has none."""
    base_frame: str
    tool_frame: str
    """z points out of the gripper, and the fingers move along y."""
    tool_mount: ToolMount | None = None
    joints: tuple[str, ...] = Field(min_length=1, max_length=16)
    home_rad: tuple[float, ...]
    held: tuple[tuple[str, float], ...] = ()
    """Where joints that the harness does not drive stand, such as a torso lift."""
    gripper: GripperProfile
    limits: Limits = Limits()
    cameras: Cameras = DEFAULT_CAMERAS
    """Each observation has one image from each of these, in this order."""
    ros: Wiring = Wiring()
    simulated: Simulated = Simulated()

    @field_validator("xacro_args", "held", mode="before")
    @classmethod
    def _pairs(cls, given: Any) -> Any:
        return tuple(given.items()) if isinstance(given, dict) else given

    @field_validator("limits")
    @classmethod
    def _on_its_table(cls, limits: Limits) -> Limits:
        return limits.down_to_the_table()

    @model_validator(mode="after")
    def _home_fits(self) -> "Robot":
        if len(self.home_rad) != len(self.joints):
            raise ValueError(f"home_rad has {len(self.home_rad)} values for {len(self.joints)} joints")
        return self

    @model_validator(mode="after")
    def _named_cameras_exist(self) -> "Robot":
        listed = [camera.name for camera in self.cameras]
        for key, names in (("ros.cameras", self.ros.cameras), ("simulated.cameras", self.simulated.cameras)):
            # The usual three may be inherited from a profile that had them.
            for name in sorted(set(names) - {*listed, *CAMERAS}):
                raise ValueError(f"{key} has {name!r}, which `cameras` lacks: it has {', '.join(listed)}")
        return self

    @property
    def description(self) -> Description:
        changed_ns = self.urdf.stat().st_mtime_ns if self.urdf.exists() else 0
        return _describe(
            self.urdf,
            changed_ns=changed_ns,
            xacro_args=self.xacro_args,
            prefix=self.prefix,
            base_frame=self.base_frame,
            tool_frame=self.tool_frame,
            mount=self.tool_mount,
        )

    def brief(self, task: Task) -> Brief:
        """What a teacher is told about the task on this arm."""
        from arm_harness.robot.fingers import finger_size_m  # It loads Pinocchio.

        return Brief(
            instruction=task.instruction,
            things=tuple(spec.thing for spec in task.objects),
            goals=tuple(spec.goal for spec in task.goals),
            open_width_m=self.gripper.open_width_m,
            speed_limit_m_s=self.limits.tool_speed_m_s,
            workspace_low_m=self.limits.workspace_low_m,
            workspace_high_m=self.limits.workspace_high_m,
            table_z_m=self.limits.table_top_m,
            finger_size_m=finger_size_m(self.description, self.gripper.joint),
        )

    def urdf_text(self) -> str:
        """Plain URDF, with the prefix and the tool frame in place."""
        return self.description.text

    def rest_values(self) -> dict[str, float]:
        """The arm at home, the gripper open, and held joints where they are held."""
        gripper = {self.gripper.joint: self.gripper.joint_of(self.gripper.open_width_m)}
        return dict(self.held) | dict(zip(self.joints, self.home_rad, strict=True)) | gripper

    def chain(self) -> list[Joint]:
        """The joints between base and tool that move: the profile's, and those that mimic them."""
        joints = self.description.down_to(self.tool_frame)
        return [joint for joint in joints if joint.mimic.leader in self.joints]


@lru_cache(maxsize=8)
def _describe(
    path: Path,
    changed_ns: int,
    xacro_args: tuple[tuple[str, str], ...],
    prefix: str,
    base_frame: str,
    tool_frame: str,
    mount: ToolMount | None,
) -> Description:
    urdf = read_urdf(path, dict(xacro_args))
    if prefix and base_frame not in {link.get("name") for link in urdf.findall("link")}:
        named = {"link": "name", "joint": "name", "joint/parent": "link", "joint/child": "link"}
        for pattern, key in (named | {"joint/mimic": "joint"}).items():
            for element in urdf.findall(pattern):
                element.set(key, prefix + element.get(key, ""))
    if mount:
        SubElement(urdf, "link", name=tool_frame)
        joint = SubElement(urdf, "joint", name=f"{tool_frame}_mount", type="fixed")
        SubElement(joint, "parent", link=mount.link)
        SubElement(joint, "child", link=tool_frame)
        SubElement(joint, "origin", xyz=spaced(mount.xyz_m), rpy=spaced(mount.rpy_rad))
    return Description(urdf, path)
