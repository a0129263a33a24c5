"""A foreign world's action space, as a profile describes it.

The world takes the policy's rows unchanged. The profile says where they would take the tool, so that the
teacher can be shown a path, and it turns the teacher's motions into rows of the same kind.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from scipy.spatial.transform import Rotation

from arm_harness.action_space import ActionSpace, Column, MotionKind
from arm_harness.control.chunk import Chunk, Setpoint, ToolPath
from arm_harness.control.primitives import Motion
from arm_harness.errors import BadInput
from arm_harness.geometry import Floats, Pose
from arm_harness.observation import ArmState
from arm_harness.robot.kinematics import Kinematics
from arm_harness.student.contract import Action
from arm_harness.student.corrections import Bounds, RowPlanner, Unmakeable
from arm_harness.student.inputs import split_state
from arm_harness.student.outputs import gripper_widths_m, joint_offsets, tool_offsets
from arm_harness.student.profile import OPEN_WIDTH_M, Profile

T = TypeVar("T")
_ARM_NAMES = {1: [""], 2: ["left", "right"]}


def action_space_of(profile: Profile) -> ActionSpace:
    actions, gripper = profile.actions, profile.gripper
    change = abs(gripper.open - gripper.closed) / 4 if gripper else ActionSpace.gripper_change
    if actions.space == "opaque":
        return ActionSpace(profile.gripper_columns, change, rate_hz=profile.rate_hz)
    names = _ARM_NAMES.get(actions.arms) or [f"arm{number + 1}" for number in range(actions.arms)]
    return ActionSpace.of_arms(
        dict.fromkeys(names, _arm_columns(profile)),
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
    moves = [Column(f"d{axis}", length, *bounds) for axis in "xyz"]
    if actions.space == "position":
        return "position", [*moves, grip]
    return "pose", [*moves, *(Column(f"turn {axis}", angle, *bounds) for axis in "xyz"), grip]


def _unit(size: float, name: str) -> str:
    return name if size == 1 else f"{size:.4g} {name}"


def describes_tool_path(profile: Profile) -> bool:
    """Motions name no arm, and rows that count from a chunk's start cannot be split among several chunks."""
    actions, parts = profile.actions, set(profile.state_parts)
    if actions.arms > 1 or actions.space == "opaque" or actions.mode == "from_start":
        return False
    if actions.space == "joint":
        return "joints" in parts
    has_orientation = not parts.isdisjoint({"tool_quaternion", "tool_axis_angle"})
    return "tool_position" in parts and (has_orientation or actions.space == "position")


def holding_row(profile: Profile, last_row: Floats) -> Floats:
    """The row that keeps each arm where `last_row` left it, and each gripper's command as it was."""
    if profile.actions.mode != "step":
        return last_row
    row = np.zeros_like(last_row)
    row[list(profile.gripper_columns)] = last_row[list(profile.gripper_columns)]
    return row


class DescribedSpace:
    """A Generator for a profile that `describes_tool_path`. One in joint space needs the arm's kinematics."""

    opaque = False

    def __init__(self, profile: Profile, kinematics: Kinematics | None = None) -> None:
        self._profile = profile
        self._kinematics = kinematics
        self._base_from_world = profile.frame.world_from_base.inverse()
        self._policy_tool_from_tool = profile.frame.tool_from_policy_tool.inverse()
        self.action_space = action_space_of(profile)
        self._open_width_m = profile.gripper.open_width_m if profile.gripper else OPEN_WIDTH_M
        largest = np.full(profile.columns or 1, profile.actions.clip or np.inf)
        largest[-1] = np.inf
        self._bounds: Bounds = -largest, largest

    def keep_within(self, low: Floats, high: Floats) -> None:
        """Rows that we make also keep to these bounds, which the world declares. Raises BadInput."""
        own_low, own_high = self._bounds
        if len(low) != len(own_low):
            name = self._profile.name
            raise BadInput(
                f"student profile {name} has {len(own_low)} columns, but the world takes {len(low)}"
            )
        self._bounds = np.maximum(own_low, low), np.minimum(own_high, high)

    def arms(self, state: Floats) -> tuple[ArmState, ...]:
        """What the world's state vector says about the arms, in the frame of the base."""
        profile, frame = self._profile, self._profile.frame
        parts: dict[str, Floats] = dict(zip(profile.state_parts, split_state(profile, state), strict=True))
        joints_rad = parts.get("joints", np.zeros(0)) * frame.angle_unit_rad
        speeds_rad_s = parts.get("joint_speeds", np.zeros_like(joints_rad)) * frame.angle_unit_rad
        tool = self._kinematics.tool_pose(joints_rad) if self._kinematics else self._stated_tool(parts)
        return (ArmState(tool, self._stated_width_m(parts), joints_rad, speeds_rad_s),)

    def commanded(self, arms: Sequence[ArmState], rows: Floats) -> tuple[ArmState, ...]:
        """The arms as measured after these rows, but with the grippers' last command.

        The next command continues that, which is narrower than what a held object allows.
        """
        width_m = float(gripper_widths_m(self._profile, rows, self._open_width_m)[-1])
        return tuple(replace(arm, width_m=width_m) for arm in arms)

    def from_action(self, action: Action, start: Setpoint) -> Chunk:
        return self.from_rows(action.rows, self.action_space, start)

    def from_rows(self, rows: Floats, space: ActionSpace, start: Setpoint) -> Chunk:
        arm, widths_m = start.arm, gripper_widths_m(self._profile, rows, self._open_width_m)
        if self._kinematics:
            joints_rad = arm.joints_rad + joint_offsets(self._profile, rows, arm.joints_rad)
            poses = [self._kinematics.tool_pose(each) for each in joints_rad]
            positions_m, quats = np.array([p.position_m for p in poses]), np.array([p.quat for p in poses])
        else:
            offsets = tool_offsets(self._profile, rows, arm.tool)
            positions_m, quats = arm.tool.position_m + offsets[:, :3], arm.tool.turned(offsets[:, 3:])
        return Chunk(rows, space, (ToolPath(positions_m, quats, widths_m),))

    def from_motions(self, motions: Sequence[Motion], start: Setpoint, measured: Sequence[ArmState]) -> Chunk:
        """Up to the first motion that this space cannot make. `start` is measured here, so it is enough."""
        return self._planned(RowPlanner.add, motions, start)

    def to_poses(self, stops: Sequence[Sequence[Pose]], start: Setpoint) -> Chunk:
        return self._planned(RowPlanner.move, [pose for (pose,) in stops], start)

    def _planned(self, add: Callable[[RowPlanner, T], None], parts: Sequence[T], start: Setpoint) -> Chunk:
        planner, unmade = RowPlanner(self._profile, self._kinematics, start.arm, self._bounds), ""
        try:
            for part in parts:
                add(planner, part)
        except Unmakeable as reason:
            unmade = str(reason)
        if not planner.rows:
            return Chunk(np.zeros((0, 0)), self.action_space, unmade=unmade)
        return replace(self.from_rows(np.array(planner.rows), self.action_space, start), unmade=unmade)

    def _stated_tool(self, parts: dict[str, Floats]) -> Pose:
        frame = self._profile.frame
        position_m = parts["tool_position"] * frame.length_unit_m
        if "tool_quaternion" in parts:
            stated = Pose(position_m, parts["tool_quaternion"])
        elif "tool_axis_angle" in parts:
            turn = Rotation.from_rotvec(parts["tool_axis_angle"] * frame.angle_unit_rad)
            stated = Pose(position_m, turn.as_quat())
        else:
            stated = Pose.down(position_m)
        return self._base_from_world @ stated @ self._policy_tool_from_tool

    def _stated_width_m(self, parts: dict[str, Floats]) -> float:
        """A gripper of which the state says nothing is taken to be open."""
        gripper, unit_m = self._profile.gripper, self._profile.frame.length_unit_m
        if "fingers" in parts:
            return float(np.abs(parts["fingers"]).sum() * unit_m)
        if "width" in parts:
            return float(parts["width"][0] * unit_m)
        if "opening" in parts:
            return float(parts["opening"][0] * self._open_width_m)
        if "gripper" in parts and gripper:
            opening = (parts["gripper"][0] - gripper.closed) / (gripper.open - gripper.closed)
            return float(opening * self._open_width_m)
        return float(parts["gripper"][0] * unit_m) if "gripper" in parts else self._open_width_m
