"""A robot profile: which URDF, which joints, which limits."""

from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import SubElement

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator

from arm_harness.core.brief import Brief
from arm_harness.core.errors import BadInput
from arm_harness.core.observation import CAMERAS
from arm_harness.robot.description import Description, Joint, spaced
from arm_harness.robot.mismatches import mismatches
from arm_harness.robot.urdf_file import read_urdf
from arm_harness.robot.wiring import DEFAULT_CAMERAS, Cameras, Wiring
from arm_harness.settings.files import Section, read_yaml, validate
from arm_harness.settings.task import Task
from arm_harness.settings.yaml_text import Places
from arm_harness.util.resources import find_config, shipped, shipped_names

Triple = tuple[float, float, float]
MAX_EXTENDS = 8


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


class Obstacle(Section):
    """A box in the base frame."""

    name: str = Field(min_length=1, max_length=64)
    centre_m: Triple
    size_m: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    rpy_rad: Triple = (0.0, 0.0, 0.0)


class Limits(Section):
    tool_speed_m_s: PositiveFloat = 0.25
    joint_speed_rad_s: PositiveFloat | None = None
    """A cap on the URDF's speed limits, and the limit of a joint that has none."""
    joint_acceleration_rad_s2: PositiveFloat = 10.0
    workspace_low_m: Triple = (0.2, -0.45, 0.0)
    """Its z is the table, which no link may touch."""
    workspace_high_m: Triple = (0.75, 0.45, 0.6)
    table_clearance_m: float = 0.008
    """The least height of the tool frame. It covers what the fingertips add."""
    ik_residual_m: PositiveFloat = 0.001
    ik_residual_rad: PositiveFloat = 0.01
    clearance_m: NonNegativeFloat = 0.01
    """The least distance of a link from other links and from obstacles. It covers tracking error."""
    obstacles: tuple[Obstacle, ...] = Field((), max_length=64)
    may_touch: tuple[tuple[str, str], ...] = ()
    """Pairs of links, or of a link and an obstacle, that are not checked."""

    @model_validator(mode="after")
    def _workspace_has_room(self) -> "Limits":
        if any(low >= high for low, high in zip(self.workspace_low_m, self.workspace_high_m, strict=True)):
            raise ValueError("workspace_low_m must be below workspace_high_m in x, y and z")
        return self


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

    @field_validator("xacro_args", "held", mode="before")
    @classmethod
    def _pairs(cls, given: Any) -> Any:
        return tuple(given.items()) if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _home_fits(self) -> "Robot":
        if len(self.home_rad) != len(self.joints):
            raise ValueError(f"home_rad has {len(self.home_rad)} values for {len(self.joints)} joints")
        return self

    @model_validator(mode="after")
    def _wired_cameras_exist(self) -> "Robot":
        listed = [camera.name for camera in self.cameras]
        for name in self.ros.cameras:
            # The usual three may be inherited from a profile that had them.
            if name not in (*listed, *CAMERAS):
                raise ValueError(
                    f"ros.cameras has {name!r}, which `cameras` lacks: it has {', '.join(listed)}"
                )
        return self

    @property
    def description(self) -> Description:
        changed_ns = self.urdf.stat().st_mtime_ns if self.urdf.exists() else 0
        frames = self.base_frame, self.tool_frame
        return _describe(self.urdf, changed_ns, self.xacro_args, self.prefix, *frames, self.tool_mount)

    def brief(self, task: Task) -> Brief:
        """What a teacher is told about the task on this arm."""
        return Brief(
            instruction=task.instruction,
            things=tuple(spec.thing for spec in task.objects),
            goals=tuple(spec.goal for spec in task.goals),
            open_width_m=self.gripper.open_width_m,
            speed_limit_m_s=self.limits.tool_speed_m_s,
            workspace_low_m=self.limits.workspace_low_m,
            workspace_high_m=self.limits.workspace_high_m,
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


def load_robot(name_or_file: str) -> Robot:
    """`urdf` is looked for beside the profile, then among the shipped ones."""
    path = find_config("robot", "robots", name_or_file)
    data, places = _read(path, MAX_EXTENDS)
    robot = _prefixed(validate(Robot, data, places, str(path)))
    for key, problem in mismatches(robot):
        raise BadInput(f"{places.get(key, path)}: {'.'.join(key)}: {problem}")
    return robot


def _read(path: Path, extends_left: int) -> tuple[dict[str, Any], Places]:
    data, places = read_yaml(path)
    folder = path.resolve().parent
    if isinstance(urdf := data.get("urdf"), str):
        beside = folder / Path(urdf).expanduser()
        data["urdf"] = str(
            ours if not beside.exists() and (ours := shipped("urdf", urdf)).exists() else beside
        )
    if not isinstance(base := data.get("extends"), str) or not base:
        return data, places
    if not extends_left:
        raise BadInput(
            f"{places['extends',]}: profiles extend each other in a loop, or over {MAX_EXTENDS} deep"
        )
    found = find_config("robot", "robots", base)
    under, under_places = _read(
        found if base in shipped_names("robots") else folder / found, extends_left - 1
    )
    return _merged(under, data), under_places | places


def _merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _merged(under.get(key), value) for key, value in over.items()}
    return under if over is None else over


def _prefixed(robot: Robot) -> Robot:
    obstacles = {"the table"} | {obstacle.name for obstacle in robot.limits.obstacles}

    def full(name: str) -> str:
        return name if name.startswith(robot.prefix) or name in obstacles else robot.prefix + name

    mount, may_touch = robot.tool_mount, tuple((full(a), full(b)) for a, b in robot.limits.may_touch)
    changes = {
        "base_frame": full(robot.base_frame),
        "tool_frame": full(robot.tool_frame),
        "tool_mount": mount and mount.model_copy(update={"link": full(mount.link)}),
        "joints": tuple(map(full, robot.joints)),
        "held": tuple((full(name), value) for name, value in robot.held),
        "gripper": robot.gripper.model_copy(update={"joint": full(robot.gripper.joint)}),
        "limits": robot.limits.model_copy(update={"may_touch": may_touch}),
    }
    return robot.model_copy(update=changes)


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
