"""Features of a tool's path. None is a position across the table, so they carry over between layouts."""

import math
from dataclasses import replace

import cv2
import numpy as np

from arm_harness.action_space import GRIP_CHANGE_M
from arm_harness.arbiter.features import Features
from arm_harness.arbiter.proposal import ProposedArrays
from arm_harness.geometry import Floats, quat_matrix

ONE_ARM = (10, 8)
"""The state values and columns of each arm."""
THUMBNAIL_PX = 6
WIDTH_SCALE_M, START_WIDTH_SCALE_M, END_WIDTH_SCALE_M = 0.02, 0.04, 0.06
HEIGHT_SCALE_M, END_HEIGHT_SCALE_M = 0.03, 0.02
TILT_SCALE_RAD, SPIN_SCALE_RAD = 0.05, 0.2
ROTATIONS = 3
"""The last values of a situation. Stores before format 3 lack them."""
SIZE = 9 + THUMBNAIL_PX**2 + ROTATIONS
IDLE_M, IDLE_RAD = 0.003, 0.02
SHUT_M, NEAR_M = 0.01, 0.002
FAR_M = 0.5
"""Stands in for the distance to a keypoint that the student does not have."""

_PATH_SIGNALS = (
    "the gripper's measured width",
    "the gripper's commanded width",
    "the change of the gripper's command",
    "the step at which the gripper changes",
    "the starting height",
    "the final height",
    "the lowest height",
    "the early sideways motion",
    "the late sideways motion",
    "the early vertical motion",
    "the late vertical motion",
    "the turn about the vertical",
    "the change of tilt",
    "the tilt",
    "the tracking error",
    "the departure from the last chunk's course",
)
_KEYPOINT_SIGNALS = (
    "the start's distance beside the target",
    "the start's height above the target",
    "the end's distance beside the target",
    "the end's height above the target",
    "the lowest waypoint's distance beside the target",
    "the distance beside the target where the gripper changes",
    "the height above the target where the gripper changes",
    "the least distance beside the target",
    "the progress towards the target",
    "the end's side of the target along x",
    "the end's side of the target along y",
)
_SINCE_FORMAT_4 = (
    "the least distance from an object",
    "that distance along x",
    "that distance along y",
    "the height above that object",
    "that object's height",
    "the closing in on that object",
)
_BETWEEN_ARMS = tuple(f"the offset from the first tool along {axis}" for axis in "xyz")


class ToolFeaturizer:
    """Each arm's features in turn, and then where each further tool ends, seen from the first."""

    name: str | int = 1
    has_units = True
    newer_signals = len(_SINCE_FORMAT_4)

    def __call__(self, proposal: ProposedArrays, before: ProposedArrays | None) -> Features:
        arms = range(proposal.shape[1] // ONE_ARM[1])
        each = [self._of_one(_arm(proposal, arm), before and _arm(before, arm)) for arm in arms]
        ends_m = proposal.chunk[-1].reshape(len(arms), -1)[:, :3]
        return Features(
            situation=np.concatenate([one.situation for one in each]),
            signals=np.concatenate([*(one.signals for one in each), *(ends_m[1:] - ends_m[0])]),
            gripper_changes=any(one.gripper_changes for one in each),
            idle=all(one.idle for one in each),
        )

    def _of_one(self, proposal: ProposedArrays, before: ProposedArrays | None) -> Features:
        start_m, path_m = proposal.state[:3], proposal.chunk[:, :3]
        start_width_m, measured_width_m, tracking_m = proposal.state[7:].tolist()
        widths_m = proposal.chunk[:, 7]
        early_m, late_m = _halves(proposal)
        tilt_rad, tilting_rad, spin_rad = _rotations(proposal)
        changed = np.abs(widths_m - start_width_m) > GRIP_CHANGE_M
        gripper_changes = bool(changed.any())
        gripper_step = int(changed.argmax()) if gripper_changes else proposal.steps - 1

        situation = np.empty(SIZE)
        situation[:9] = (
            measured_width_m / WIDTH_SCALE_M,
            start_width_m / START_WIDTH_SCALE_M,
            widths_m[-1] / END_WIDTH_SCALE_M,
            start_m[2] / HEIGHT_SCALE_M,
            path_m[-1, 2] / END_HEIGHT_SCALE_M,
            math.hypot(*early_m[:2]) / 0.02,
            math.hypot(*late_m[:2]) / 0.02,
            early_m[2] / 0.015,
            late_m[2] / 0.02,
        )
        situation[9:-ROTATIONS] = _thumbnail(proposal)
        situation[-ROTATIONS:] = (
            tilt_rad / TILT_SCALE_RAD,
            tilting_rad / TILT_SCALE_RAD,
            spin_rad / SPIN_SCALE_RAD,
        )

        course_m = _halves(before)[1] if before else np.zeros(3)
        signals = (
            measured_width_m,
            start_width_m,
            widths_m[-1] - start_width_m,
            gripper_step / proposal.steps,
            start_m[2],
            path_m[-1, 2],
            path_m[:, 2].min(),
            math.hypot(*early_m[:2]),
            math.hypot(*late_m[:2]),
            early_m[2],
            late_m[2],
            spin_rad,
            tilting_rad,
            tilt_rad,
            tracking_m,
            math.dist(early_m, course_m),
            *_keypoint_signals(proposal, gripper_step),
        )
        moves = math.dist(path_m[-1], start_m) >= IDLE_M or max(spin_rad, tilting_rad) >= IDLE_RAD
        return Features(situation, np.array(signals), gripper_changes, idle=not (moves or gripper_changes))

    def situation_size(self, shape: tuple[int, int]) -> int:
        return SIZE * shape[1] // ONE_ARM[1]

    def signal_names(self, shape: tuple[int, int]) -> list[str]:
        names, arms = [*_PATH_SIGNALS, *_KEYPOINT_SIGNALS, *_SINCE_FORMAT_4], shape[1] // ONE_ARM[1]
        if arms == 1:
            return names
        named = [(name, arm) for arm in range(arms) for name in names]
        named += [(name, arm) for arm in range(1, arms) for name in _BETWEEN_ARMS]
        return [f"{name}, for arm {arm + 1}" for name, arm in named]


def _arm(proposal: ProposedArrays, arm: int) -> ProposedArrays:
    """A rig lists its wrist cameras in the order of its arms."""
    values, columns = (slice(size * arm, size * (arm + 1)) for size in ONE_ARM)
    state, chunk = proposal.state[values], proposal.chunk[:, columns]
    if chunk.shape == proposal.chunk.shape:
        return proposal
    wrists = [picture for name, picture in proposal.previews.items() if name.endswith("_wrist")]
    return replace(
        proposal, state=state, chunk=chunk, previews={"wrist": wrists[arm]} if wrists[arm:] else {}
    )


def width_m(situation: Floats) -> Floats:
    """The measured gripper width, of one situation or of many."""
    return situation[..., 0] * WIDTH_SCALE_M


def height_m(situation: Floats) -> Floats:
    return situation[..., 3] * HEIGHT_SCALE_M


def kind(situation: Floats) -> str:
    """What the proposal does with the gripper, or else which way it goes."""
    grip_m = situation[2] * END_WIDTH_SCALE_M - situation[1] * START_WIDTH_SCALE_M
    if abs(grip_m) > GRIP_CHANGE_M:
        return "opening" if grip_m > 0 else "closing"
    rise_m = situation[4] * END_HEIGHT_SCALE_M - situation[3] * HEIGHT_SCALE_M
    if abs(rise_m) <= 0.01:
        return "level"
    return "rising" if rise_m > 0 else "descending"


def _halves(proposal: ProposedArrays) -> tuple[Floats, Floats]:
    """The motion in each half of the chunk, as if it had ten steps."""
    start_m, middle_m, end_m = (
        proposal.state[:3],
        proposal.chunk[proposal.steps // 2, :3],
        proposal.chunk[-1, :3],
    )
    per_ten_steps = 10 / proposal.steps
    return (middle_m - start_m) * per_ten_steps, (end_m - middle_m) * per_ten_steps


def _rotations(proposal: ProposedArrays) -> tuple[float, float, float]:
    """The tool's angle from straight down, how far its axis swings, and how far it spins about that axis."""
    start, end = quat_matrix(proposal.state[3:7]), quat_matrix(proposal.chunk[-1, 3:7])
    turn = start.T @ end
    return (
        math.atan2(math.hypot(start[0, 2], start[1, 2]), -start[2, 2]),
        math.atan2(math.hypot(turn[0, 2], turn[1, 2]), turn[2, 2]),
        abs(math.atan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1])),
    )


def _thumbnail(proposal: ProposedArrays) -> Floats:
    """Where the wrist camera sees colour, whichever colour it is and however bright the light."""
    if "wrist" not in proposal.previews:
        return np.zeros(THUMBNAIL_PX**2)
    saturation = cv2.cvtColor(proposal.previews["wrist"], cv2.COLOR_RGB2HSV)[..., 1]
    small = cv2.resize(saturation, (THUMBNAIL_PX, THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
    return np.asarray(small.ravel() / 255.0, dtype=float)


def _keypoint_signals(proposal: ProposedArrays, gripper_step: int) -> tuple[float, ...]:
    """How the tool, or what it carries, comes to the object nearest the chunk's end.

    Places are the student's own belief, so that these signals show where it departs from its own aim.
    """
    path_m = np.vstack((proposal.state[:3], proposal.chunk[:, :3]))
    points_m = np.vstack((proposal.keypoints, np.tile(path_m[-1] + FAR_M, (2, 1))))
    commanded_m, measured_m = proposal.state[7:9]
    is_squeezing = commanded_m < max(measured_m - GRIP_CHANGE_M, SHUT_M)
    tool_m = path_m.copy()
    if is_squeezing:
        carried = np.linalg.norm(points_m - path_m[0], axis=1).argmin()
        path_m[:, :2] += points_m[carried, :2] - path_m[0, :2]
        points_m = np.delete(points_m, carried, axis=0)
    target_m = points_m[np.linalg.norm(points_m[:, :2] - path_m[-1, :2], axis=1).argmin()]
    offsets_m = path_m - target_m
    beside_m, above_m = np.linalg.norm(offsets_m[:, :2], axis=1), offsets_m[:, 2]
    # On a logarithmic scale, since the last millimetres matter as much as the first decimetres.
    beside = np.log(beside_m + NEAR_M)
    return (
        beside[0],
        above_m[0],
        beside[-1],
        above_m[-1],
        beside[above_m.argmin()],
        beside[gripper_step + 1],
        above_m[gripper_step + 1],
        beside.min(),
        beside_m[0] - beside_m[-1],
        *np.tanh(offsets_m[-1, :2] / (10 * NEAR_M)),
        *_clearance(tool_m, points_m),
    )


def _clearance(path_m: Floats, points_m: Floats) -> tuple[float, ...]:
    """Where the tool comes nearest to any object, which need not be its target."""
    offsets_m = path_m[:, None] - points_m
    distances_m = np.linalg.norm(offsets_m, axis=2)
    step, point = np.unravel_index(distances_m.argmin(), distances_m.shape)
    (x_m, y_m, z_m), least_m = offsets_m[step, point], distances_m[step, point]
    return least_m, abs(x_m), abs(y_m), z_m, points_m[point, 2], distances_m[0, point] - least_m
