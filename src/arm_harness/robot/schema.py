"""The keys of a robot profile: which URDF, which joints, which limits."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal
from xml.etree.ElementTree import Element, SubElement

from pydantic import (
    Field,
    PositiveFloat,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from arm_harness.brief import Brief, Reach
from arm_harness.errors import BadInput, unknown_name
from arm_harness.observation import CAMERAS
from arm_harness.robot.description import Description, Joint, spaced
from arm_harness.robot.limits import Limits, Triple
from arm_harness.robot.simulated import Simulated
from arm_harness.robot.urdf_file import read_urdf
from arm_harness.robot.wiring import DEFAULT_CAMERAS, Cameras, Wiring
from arm_harness.settings.files import Section
from arm_harness.settings.task import Task

OF_AN_ARM = (
    "prefix",
    "stand",
    "tool_frame",
    "tool_mount",
    "joints",
    "home_rad",
    "held",
    "gripper",
    "limits",
    "ros",
)
"""The keys in which the arms of one rig may differ."""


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


class Stand(Section):
    """Where the root link of an arm's own copy of the URDF is, in the base frame."""

    xyz_m: Triple = (0.0, 0.0, 0.0)
    rpy_rad: Triple = (0.0, 0.0, 0.0)


class Robot(Section):
    """One arm, or a rig of several.

    A rig's `joints` are those of all its arms in turn, and its workspace holds all of theirs. Whatever needs
    a tool, a gripper or a controller goes through `by_arm`.
    """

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
    joints: tuple[str, ...] = Field(min_length=1, max_length=64)
    home_rad: tuple[float, ...]
    held: tuple[tuple[str, float], ...] = ()
    """Where joints that the harness does not drive stand, such as a torso lift."""
    gripper: GripperProfile
    limits: Limits = Limits()
    cameras: Cameras = DEFAULT_CAMERAS
    """Each observation has one image from each of these, in this order."""
    ros: Wiring = Wiring()
    simulated: Simulated = Simulated()
    stand: Stand | None = None
    """For each of several arms, if the URDF describes only one."""
    arms: tuple[tuple[str, "Robot"], ...] = ()
    """By name, the keys in which each of several arms differs from the rest of the profile."""

    @model_serializer(mode="wrap")
    def _without_a_rigs_keys(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Frozen programs know their robot by a hash of this."""
        return {key: value for key, value in dump(self).items() if value or key not in ("stand", "arms")}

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
    def by_arm(self) -> dict[str, "Robot"]:
        """Each arm as a robot of its own, in the rig's description and base frame. A lone arm has no name."""
        return {
            name: self.model_copy(update={key: getattr(arm, key) for key in OF_AN_ARM})
            for name, arm in self.arms
            if arm.joints[0] in self.joints
        } or {"": self}

    def columns(self) -> list[slice]:
        """Where each arm's joints are among `joints`."""
        starts = [self.joints.index(arm.joints[0]) for arm in self.by_arm.values()]
        return [slice(start, end) for start, end in pairwise([*starts, len(self.joints)])]

    def controllers(self) -> dict[str, list[int]]:
        """Each trajectory action, with the numbers of the arms that it moves."""
        arms: dict[str, list[int]] = {}
        for number, arm in enumerate(self.by_arm.values()):
            arms.setdefault(arm.ros.trajectory_action, []).append(number)
        return arms

    def actions(self) -> list[tuple[str, Literal["arm", "gripper"], str]]:
        """Each arm's name, with each of its two parts and the action that moves it."""
        actions: list[tuple[str, Literal["arm", "gripper"], str]] = []
        for name, arm in self.by_arm.items():
            actions += [(name, "arm", arm.ros.trajectory_action), (name, "gripper", arm.ros.gripper_action)]
        return actions

    def columns_of(self, arms: Sequence[int]) -> list[int]:
        """Where the joints of the arms with these numbers are among `joints`."""
        columns = self.columns()
        return [column for arm in arms for column in range(len(self.joints))[columns[arm]]]

    @property
    def description(self) -> Description:
        changed_ns = self.urdf.stat().st_mtime_ns if self.urdf.exists() else 0
        arms = [arm for _, arm in self.arms] or [self]
        parts = tuple(_Part(arm.prefix, arm.stand, arm.tool_frame, arm.tool_mount) for arm in arms)
        return _describe(self.urdf, changed_ns, self.xacro_args, self.base_frame, parts)

    def described_by(self, urdf: Path) -> "Robot":
        """With a file that holds `urdf_text()`, to which nothing more need be added."""
        arms = tuple((name, arm.described_by(urdf)) for name, arm in self.arms)
        whole = {"urdf": urdf, "xacro_args": (), "tool_mount": None, "stand": None, "arms": arms}
        return self.model_copy(update=whole)

    def brief(self, task: Task) -> Brief:
        """What a teacher is told about the task on this robot."""
        from arm_harness.robot.fingers import finger_size_m  # It loads Pinocchio.

        for name in (name for goal in task.goals for name in goal.arms if name not in self.by_arm):
            lacks = unknown_name("arm", name, self.by_arm) if self.arms else "it has only one arm"
            advice = f"; use --robot {task.robot}" if task.robot else ""
            raise BadInput(f"{self.name} cannot do the task {task.name}: {lacks}{advice}")
        first_arm = tuple(name for name, _ in self.arms[:1])
        return Brief(
            instruction=task.instruction,
            things=tuple(spec.thing for spec in task.objects),
            goals=tuple(replace(spec.goal, arms=spec.arms or first_arm) for spec in task.goals),
            open_width_m=min(arm.gripper.open_width_m for arm in self.by_arm.values()),
            speed_limit_m_s=self.limits.tool_speed_m_s,
            workspace_low_m=self.limits.workspace_low_m,
            workspace_high_m=self.limits.workspace_high_m,
            table_z_m=self.limits.table_top_m,
            finger_size_m=finger_size_m(self.description, self.gripper.joint),
            reaches=tuple(
                Reach(name, arm.limits.workspace_low_m, arm.limits.workspace_high_m)
                for name, arm in self.arms
            ),
        )

    def urdf_text(self) -> str:
        """Plain URDF, with the prefix and the tool frame in place."""
        return self.description.text

    def finger_values(self, widths_m: Sequence[float]) -> dict[str, float]:
        """Each gripper's joint, given each one's width."""
        grippers = [arm.gripper for _, arm in self.arms if arm.joints[0] in self.joints] or [self.gripper]
        return {each.joint: each.joint_of(width_m) for each, width_m in zip(grippers, widths_m, strict=True)}

    def rest_values(self) -> dict[str, float]:
        """The arms at home, the grippers open, and held joints where they are held."""
        fingers = self.finger_values([arm.gripper.open_width_m for arm in self.by_arm.values()])
        return dict(self.held) | dict(zip(self.joints, self.home_rad, strict=True)) | fingers

    def chain(self) -> list[Joint]:
        """The joints between base and tools that move: the profile's, and those that mimic them."""
        joints = (each for arm in self.by_arm.values() for each in self.description.down_to(arm.tool_frame))
        return [joint for joint in joints if joint.mimic.leader in self.joints]


@dataclass(frozen=True)
class _Part:
    """What one arm's profile adds to the URDF."""

    prefix: str
    stand: Stand | None
    tool_frame: str
    mount: ToolMount | None


@lru_cache(maxsize=8)
def _describe(
    path: Path,
    changed_ns: int,
    xacro_args: tuple[tuple[str, str], ...],
    base_frame: str,
    parts: tuple[_Part, ...],
) -> Description:
    urdf = read_urdf(path, dict(xacro_args))
    if parts[0].stand:
        urdf = _copies(urdf, Description(urdf, path).root, base_frame, parts)
    elif len(parts) == 1 and base_frame not in {link.get("name") for link in urdf.findall("link")}:
        _put_before_names(urdf, parts[0].prefix)
    for part in parts:
        if part.mount:
            SubElement(urdf, "link", name=part.tool_frame)
            _fix(urdf, part.tool_frame, part.mount.link, part.mount)
    return Description(urdf, path)


def _copies(urdf: Element, root: str, base_frame: str, parts: Sequence[_Part]) -> Element:
    """One description, in which each arm is a copy of `urdf` on its stand."""
    rig = Element("robot", name="rig")
    rig.extend(urdf.findall("material"))
    SubElement(rig, "link", name=base_frame)
    for part in parts:
        copy = deepcopy(urdf)
        _put_before_names(copy, part.prefix)
        rig.extend([element for element in copy if element.tag in ("link", "joint")])
        _fix(rig, part.prefix + root, base_frame, part.stand or Stand())
    return rig


def _put_before_names(urdf: Element, prefix: str) -> None:
    named = {"link": "name", "joint": "name", "joint/parent": "link", "joint/child": "link"}
    for pattern, key in (named | {"joint/mimic": "joint"}).items():
        for element in urdf.findall(pattern):
            element.set(key, prefix + element.get(key, ""))


def _fix(urdf: Element, child: str, parent: str, at: Stand | ToolMount) -> None:
    joint = SubElement(urdf, "joint", name=f"{child}_mount", type="fixed")
    SubElement(joint, "parent", link=parent)
    SubElement(joint, "child", link=child)
    SubElement(joint, "origin", xyz=spaced(at.xyz_m), rpy=spaced(at.rpy_rad))
