"""A foreign world's action space, as far as a profile describes it.

The world takes the policy's rows unchanged. The profile says where they would take each tool, so that the
teacher can be shown paths, and it turns the teacher's motions into rows of the same kind.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from arm_harness.action_space import ActionSpace, Column, MotionKind
from arm_harness.brief import Brief
from arm_harness.control.chunk import Chunk, Setpoint, ToolPath
from arm_harness.control.primitives import Hold, Motion
from arm_harness.errors import BadInput, TeacherError
from arm_harness.geometry import Floats, Pose
from arm_harness.observation import ArmState, CameraImage, arm_index
from arm_harness.robot.kinematics import Kinematics
from arm_harness.student.contract import Action
from arm_harness.student.corrections import RowPlanner, Unmakeable, motion_rows
from arm_harness.student.inputs import split_state
from arm_harness.student.outputs import gripper_widths_m, joint_offsets, tool_offsets
from arm_harness.student.profile import Profile


class ForeignSpace:
    """The Generator of a foreign world. Where it cannot tell where the tools are it is `opaque`.

    Rows of joints need each arm's `kinematics`. Without a profile, at most `gripper_columns` are known.
    """

    def __init__(
        self,
        profile: Profile | None = None,
        kinematics: Sequence[Kinematics] = (),
        gripper_columns: tuple[int, ...] = (),
    ) -> None:
        self.action_space = _action_space(profile) if profile else ActionSpace(gripper_columns)
        self._profile = profile = profile if profile and _places_tools(profile, kinematics) else None
        self._arms = [_Arm(profile, name, kinematics) for name in profile.arm_names] if profile else []
        self.opaque = not self._arms

    def brief(self, instruction: str) -> Brief:
        brief, profile = Brief.of_instruction(instruction), self._profile
        if profile is None:
            return brief
        return replace(brief, open_width_m=profile.open_width_m, table_z_m=profile.table_z_m)

    def keep_within(self, low: Floats, high: Floats) -> None:
        """Rows that we make also keep to these bounds, which the world declares. Raises BadInput."""
        profile = self._profile
        if profile and len(low) != profile.columns:
            raise BadInput(
                f"student profile {profile.name} has {profile.columns} columns, "
                f"but the world takes {len(low)}"
            )
        for arm in self._arms:
            arm.low, arm.high = np.maximum(arm.low, low[arm.columns]), np.minimum(arm.high, high[arm.columns])

    def arms(self, state: Floats) -> tuple[ArmState, ...]:
        """What the world's state vector says about the arms, in the frame of the base."""
        return tuple(arm.stated(state) for arm in self._arms)

    def placed(self, images: Sequence[CameraImage]) -> tuple[CameraImage, ...]:
        """With the cameras' poses, which a world gives in its own frame, in that of the base."""
        if self._profile is None:
            return tuple(images)
        base_from_world = self._profile.frame.world_from_base.inverse()
        return tuple(
            replace(each, base_from_camera=base_from_world @ each.base_from_camera) for each in images
        )

    def commanded(self, arms: Sequence[ArmState], rows: Floats) -> tuple[ArmState, ...]:
        """The arms as measured after these rows, if there were any, but with the grippers' last command.

        The next command continues that, which is narrower than what a held object allows.
        """
        if not len(rows):
            return tuple(arms)
        pairs = zip(self._arms, arms, strict=True)
        return tuple(replace(state, width_m=float(arm.widths_m(rows)[-1])) for arm, state in pairs)

    def from_action(self, action: Action, start: Setpoint) -> Chunk:
        return replace(self.from_rows(action.rows, self.action_space, start), done=action.done)

    def from_rows(self, rows: Floats, space: ActionSpace, start: Setpoint) -> Chunk:
        pairs = zip(self._arms, start.arms, strict=True)
        return Chunk(rows, space, tuple(arm.path(rows, state) for arm, state in pairs))

    def rows_to_send(self, part: Chunk, arms: Sequence[ArmState]) -> Floats:
        """A correction goes out in parts. Where rows count from a chunk's start, each part counts anew."""
        if part.source == "student" or not self._profile or self._profile.actions.mode != "from_start":
            return part.rows
        rows = part.rows.copy()
        for arm, state, path in zip(self._arms, arms, part.paths, strict=True):
            motion = motion_rows(self._profile, state, path)
            rows[:, arm.columns][:, :-1] = motion.clip(arm.low[:-1], arm.high[:-1])
        return rows

    def from_motions(self, motions: Sequence[Motion], start: Setpoint, measured: Sequence[ArmState]) -> Chunk:
        """Up to the first motion that this space cannot make. `start` is measured here, so it is enough."""
        turns = [{0 if isinstance(each, Hold) else arm_index(start.arms, each.arm): each} for each in motions]
        return self._planned(turns, start)

    def to_poses(self, stops: Sequence[Sequence[Pose]], start: Setpoint) -> Chunk:
        return self._planned([dict(enumerate(poses)) for poses in stops], start)

    def _planned(self, turns: Sequence[Mapping[int, Motion | Pose]], start: Setpoint) -> Chunk:
        """Each turn has something for some of the arms to do, while the others hold still."""
        if self._profile is None:
            raise TeacherError("a motion needs to know what the action's columns mean; set student.profile")
        planners = [
            RowPlanner(self._profile, arm.kinematics, state, (arm.low, arm.high))
            for arm, state in zip(self._arms, start.arms, strict=True)
        ]
        steps, unmade = 0, ""
        try:
            for turn in turns:
                for index, part in turn.items():
                    planners[index].add(part)
                longest = max(len(planner.rows) for planner in planners)
                for planner in planners:
                    planner.rest(longest - len(planner.rows))
                steps = longest
        except Unmakeable as reason:
            unmade = str(reason)
        if not steps:
            return Chunk(np.zeros((0, 0)), self.action_space, unmade=unmade)
        rows = np.hstack([planner.rows[:steps] for planner in planners])
        return replace(self.from_rows(rows, self.action_space, start), unmade=unmade)


def holding_row(profile: Profile, last_row: Floats) -> Floats:
    """The row that keeps each arm where `last_row` left it, and each gripper's command as it was."""
    if profile.actions.mode != "step":
        return last_row
    row = np.zeros_like(last_row)
    row[list(profile.gripper_columns)] = last_row[list(profile.gripper_columns)]
    return row


class _Arm:
    """One arm's share of the state and of the rows. `low` and `high` bound its `columns`."""

    def __init__(self, profile: Profile, name: str, kinematics: Sequence[Kinematics]) -> None:
        self._profile, self._name, self._index = profile, name, profile.arm_names.index(name)
        self.kinematics = kinematics[self._index] if kinematics else None
        count = profile.gripper_columns[0] + 1
        self.columns = slice(self._index * count, (self._index + 1) * count)
        self.high: Floats = np.append(np.full(count - 1, profile.actions.clip or np.inf), np.inf)
        self.low: Floats = -self.high

    def stated(self, state: Floats) -> ArmState:
        profile, unit_rad = self._profile, self._profile.frame.angle_unit_rad
        owned = zip(profile.state_parts, profile.state_owners, split_state(profile, state), strict=True)
        parts: dict[str, Floats] = {part: values for part, owner, values in owned if owner == self._index}
        joints_rad = parts.get("joints", np.zeros(0)) * unit_rad
        speeds_rad_s = parts.get("joint_speeds", np.zeros_like(joints_rad)) * unit_rad
        tool = self.kinematics.tool_pose(joints_rad) if self.kinematics else self._stated_tool(parts)
        return ArmState(tool, self._stated_width_m(parts), joints_rad, speeds_rad_s, self._name)

    def widths_m(self, rows: Floats) -> Floats:
        return gripper_widths_m(self._profile, rows[:, self.columns], self._profile.open_width_m)

    def path(self, rows: Floats, start: ArmState) -> ToolPath:
        own, widths_m = rows[:, self.columns], self.widths_m(rows)
        if self.kinematics:
            joints_rad = start.joints_rad + joint_offsets(self._profile, own, start.joints_rad)
            positions_m, quats = self.kinematics.tool_poses(joints_rad)
            return ToolPath(positions_m, quats, widths_m, joints_rad, self._name)
        offsets = tool_offsets(self._profile, own, start.tool)
        positions_m, quats = start.tool.position_m + offsets[:, :3], start.tool.turned(offsets[:, 3:])
        return ToolPath(positions_m, quats, widths_m, name=self._name)

    def _stated_tool(self, parts: dict[str, Floats]) -> Pose:
        frame = self._profile.frame
        position_m = parts["tool_position"] * frame.length_unit_m
        if "tool_quaternion" in parts:
            return frame.ours(Pose(position_m, parts["tool_quaternion"]))
        if "tool_axis_angle" in parts:
            turn = Rotation.from_rotvec(parts["tool_axis_angle"] * frame.angle_unit_rad)
            return frame.ours(Pose(position_m, turn.as_quat()))
        return frame.ours(Pose.down(position_m))

    def _stated_width_m(self, parts: dict[str, Floats]) -> float:
        """A gripper of which the state says nothing is taken to be open."""
        profile = self._profile
        gripper, unit_m = profile.gripper, profile.frame.length_unit_m
        if "fingers" in parts:
            return float(np.abs(parts["fingers"]).sum() * unit_m)
        if "width" in parts:
            return float(parts["width"][0] * unit_m)
        if "opening" in parts:
            return float(parts["opening"][0] * profile.open_width_m)
        if "gripper" in parts and gripper:
            opening = (parts["gripper"][0] - gripper.closed) / (gripper.open - gripper.closed)
            return float(opening * profile.open_width_m)
        return float(parts["gripper"][0] * unit_m) if "gripper" in parts else profile.open_width_m


def _places_tools(profile: Profile, kinematics: Sequence[Kinematics]) -> bool:
    actions = profile.actions
    of_all = {part for part in profile.state_parts if profile.state_parts.count(part) >= actions.arms}
    if actions.space == "joint":
        return "joints" in of_all and bool(kinematics)
    has_orientation = not of_all.isdisjoint({"tool_quaternion", "tool_axis_angle"})
    needs = {"opaque": False, "position": True, "tool": has_orientation}
    return "tool_position" in of_all and needs[actions.space]


def _action_space(profile: Profile) -> ActionSpace:
    actions, gripper = profile.actions, profile.gripper
    change = abs(gripper.open - gripper.closed) / 4 if gripper else ActionSpace.gripper_change
    if actions.space == "opaque":
        return ActionSpace(profile.gripper_columns, change, rate_hz=profile.rate_hz)
    return ActionSpace.of_arms(
        dict.fromkeys(profile.arm_names, _arm_columns(profile)),
        gripper_change=change,
        rate_hz=profile.rate_hz,
        relative=actions.mode != "absolute",
        frame="tool" if actions.axes == "tool" else "base",
    )


def _arm_columns(profile: Profile) -> tuple[MotionKind, list[Column]]:
    actions, gripper = profile.actions, profile.gripper
    bounds = (-actions.clip, actions.clip) if actions.clip else (None, None)
    length, angle = _unit(profile.action_m, "m"), _unit(profile.action_rad, "rad")
    grip = Column("width", _unit(profile.frame.length_unit_m, "m"))
    if gripper:
        ends = sorted((gripper.open, gripper.closed))
        grip = Column("gripper", f"{gripper.open:g} open, {gripper.closed:g} shut", *ends)
    if actions.space == "joint":
        joints = [Column(f"joint {number + 1}", angle, *bounds) for number in range(profile.joints or 0)]
        return "joints", [*joints, grip]
    moves = [Column(axis if actions.mode == "absolute" else f"d{axis}", length, *bounds) for axis in "xyz"]
    if actions.space == "position":
        return "position", [*moves, grip]
    return "pose", [*moves, *(Column(f"turn {axis}", angle, *bounds) for axis in "xyz"), grip]


def _unit(size: float, name: str) -> str:
    return name if size == 1 else f"{size:.4g} {name}"
