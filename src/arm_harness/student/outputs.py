"""A policy's answer as rows of actions, and what a profile says that those rows mean."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from arm_harness.errors import StudentError, unknown_name
from arm_harness.geometry import Floats, Pose, quat_matrix, quat_product
from arm_harness.student.checked import guarded, numbers, output
from arm_harness.student.profile import Profile
from arm_harness.student.requests import KeyPath, leaves, short_name

MAX_ROWS = 2000
MAX_COLUMNS = 128
_UNTURNED = Pose(np.zeros(3), np.array([0.0, 0.0, 0.0, 1.0]))


def find_actions(answer: object, profile: Profile | None) -> tuple[KeyPath, Any]:
    """Where an answer has its rows, and those as they were given. An answer that is no map is its rows."""
    if not isinstance(answer, Mapping):
        return (), answer
    key = profile.actions.key if profile else "actions"
    if key in answer:
        return (key,), answer[key]
    for path, value in guarded(lambda: leaves(answer)).items():
        if short_name(path[-1]) in (key, key.removesuffix("s")):
            return path, value
    raise StudentError(f"the student's answer: {unknown_name('output', key, map(str, answer))}")


def action_rows(outputs: object, profile: Profile | None) -> Floats:
    """As (rows, columns), whether the policy gave one row, a chunk, or a batch of one chunk."""
    given = numbers(find_actions(outputs, profile)[1], "actions")
    rows = np.atleast_2d(given[0] if given.ndim == 3 and len(given) == 1 else given)
    if profile and profile.columns and (rows.shape[1:] != (profile.columns,) or len(rows) == 0):
        raise StudentError(
            f"the student's actions have shape {given.shape}, "
            f"but profile {profile.name} needs (N, {profile.columns})"
        )
    if rows.ndim != 2 or not (1 <= rows.shape[0] <= MAX_ROWS and 1 <= rows.shape[1] <= MAX_COLUMNS):
        raise StudentError(
            f"the student's actions have shape {given.shape}, "
            f"not 1 to {MAX_ROWS} rows of 1 to {MAX_COLUMNS} columns"
        )
    if profile and profile.gripper and profile.gripper.given_as:
        gripper, columns = profile.gripper, list(profile.gripper_columns)
        opened, shut = profile.gripper.given_as
        opening = np.clip((rows[:, columns] - shut) / (opened - shut), 0.0, 1.0)
        opening = np.where(opening >= 0.5, 1.0, 0.0) if gripper.binary else opening
        rows[:, columns] = gripper.closed + opening * (gripper.open - gripper.closed)
    return rows


def says_done(outputs: Mapping[str, Any], profile: Profile) -> bool:
    key = profile.actions.done_key
    return key in outputs and bool((output(outputs, key) > 0.5).any())


def joint_offsets(profile: Profile, rows: Floats, start_rad: Floats) -> Floats:
    """From `start_rad` to each row's joints."""
    angles_rad = _motion(profile, rows) * profile.action_rad
    if profile.actions.mode == "absolute":
        return angles_rad - start_rad
    return np.cumsum(angles_rad, axis=0) if profile.actions.mode == "step" else angles_rad


def tool_offsets(profile: Profile, rows: Floats, start: Pose) -> Floats:
    """From `start` to each row's pose: x, y, z and a rotation vector, along the base's axes."""
    actions, motion = profile.actions, _motion(profile, rows)
    moves_m = motion[:, :3] * profile.action_m
    turns_rad = motion[:, 3:] * profile.action_rad if actions.space == "tool" else np.zeros_like(moves_m)
    if actions.mode == "absolute":
        turns = Rotation.from_rotvec(turns_rad).as_quat()
        quats = turns if actions.space == "tool" else [profile.frame.theirs(start).quat] * len(turns)
        poses = [profile.frame.ours(Pose(*stated)) for stated in zip(moves_m, quats, strict=True)]
        return np.array([[*pose.position_m - start.position_m, *turn_between(start, pose)] for pose in poses])
    if actions.mode == "step":
        moves_m, turns_rad = _accumulate(moves_m, turns_rad, along_tool=actions.axes == "tool")
    base_from_axes = action_axes(profile, start)
    return np.hstack((moves_m @ base_from_axes.T, turns_rad @ base_from_axes.T))


def turn_between(start: Pose, end: Pose) -> Floats:
    """A rotation vector along the base's axes."""
    turn_rad: Floats = Rotation.from_matrix(end.rotation @ start.rotation.T).as_rotvec()
    return turn_rad


def action_axes(profile: Profile, tool: Pose) -> Floats:
    """The rotation from the axes that the policy's moves are along, to the base's."""
    if profile.actions.axes == "tool":
        return (tool @ profile.frame.tool_from_policy_tool).rotation
    return profile.frame.world_from_base.rotation.T


def gripper_widths_m(profile: Profile, rows: Floats, open_width_m: float) -> Floats:
    gripper, values = profile.gripper, rows[:, -1]
    if gripper is None:
        return values * profile.frame.length_unit_m
    opening = np.clip((values - gripper.closed) / (gripper.open - gripper.closed), 0.0, 1.0)
    return np.where(opening >= 0.5, open_width_m, 0.0) if gripper.binary else opening * open_width_m


def _motion(profile: Profile, rows: Floats) -> Floats:
    clip = profile.actions.clip
    return np.clip(rows[:, :-1], -clip, clip) if clip else rows[:, :-1]


def _accumulate(moves_m: Floats, turns_rad: Floats, *, along_tool: bool) -> tuple[Floats, Floats]:
    """Steps as offsets from the start. Steps along the tool's axes turn with it."""
    total, moves, quats = _UNTURNED.quat, [], []
    for move_m, step in zip(moves_m, _UNTURNED.turned(turns_rad), strict=True):
        moves.append(quat_matrix(total) @ move_m if along_tool else move_m)
        total = quat_product(total, step) if along_tool else quat_product(step, total)
        quats.append(total)
    return np.cumsum(moves, axis=0), Rotation.from_quat(quats).as_rotvec()
