"""Turns a recorded episode into samples: wherever the student proposed, the label is what the arm did next.

Only the recording is read. Nothing here knows where the objects truly were, or asks anyone what to do.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from arm_harness.brief import Brief
from arm_harness.control.chunk import Chunk, Receipt
from arm_harness.evolve.student.samples import CRUISE_M, TURN_RAD, Sample
from arm_harness.geometry import Floats, Pose, quat_yaws, wrap
from arm_harness.harness.events import Braked, Command, Event, Proposal, Recovery
from arm_harness.observation import ArmState, Observation
from arm_harness.student.builtin.keypoints import FrontEnd
from arm_harness.student.contract import Keypoint

SUSPECT_CHUNKS = 2
"""The student's last chunks before a correction led to the fault, so they are not copied."""
IN_HAND_M = 0.03


@dataclass
class Examples:
    """Samples in which the teacher corrected the student, and those in which the student did well."""

    corrected: list[Sample] = field(default_factory=list)
    own: list[Sample] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class _Waypoint:
    position_m: Floats
    yaw_rad: float
    shut: bool
    corrected: bool


@dataclass(frozen=True, eq=False)
class _Moment:
    """When the student proposed. `steps` had run by then, and its chunk would have begun at `start`."""

    features: NDArray[np.float32]
    held: set[str]
    steps: int
    start: Pose


def read_examples(events: Iterable[Event], brief: Brief, front_end: FrontEnd, chunk_steps: int) -> Examples:
    """From an episode that ended well."""
    moments, path = _follow(events, brief, front_end)
    examples = Examples()
    if not path:
        return examples
    for moment, goal in zip(moments, _goals(moments, brief), strict=True):
        ahead = path[moment.steps :]
        correction = list(takewhile(lambda waypoint: waypoint.corrected, ahead))
        if correction:
            waypoints, is_whole = _at_the_students_pace(moment.start, correction, chunk_steps)
            done = is_whole and len(correction) == len(ahead)
            examples.corrected.append(_sample(moment, goal, waypoints, done=done))
        elif not any(waypoint.corrected for waypoint in ahead[: SUSPECT_CHUNKS * chunk_steps + 1]):
            waypoints = (ahead + [path[-1]] * chunk_steps)[:chunk_steps]
            examples.own.append(_sample(moment, goal, waypoints, done=len(ahead) <= chunk_steps))
    return examples


def _follow(
    events: Iterable[Event], brief: Brief, front_end: FrontEnd
) -> tuple[list[_Moment], list[_Waypoint]]:
    """Each proposal's moment, and every waypoint that ran."""
    moments: list[_Moment] = []
    path: list[_Waypoint] = []
    commanded: Pose | None = None
    for event in events:
        match event:
            case Observation():
                observation = event
            case Proposal():
                features, keypoints = front_end(observation)
                held = {each.name for each in keypoints if _is_held(each, brief, observation.arm)}
                start = commanded or observation.arm.tool
                moments.append(_Moment(features=features, held=held, steps=len(path), start=start))
            case Command():
                chunk = event.chunk
            case Receipt():
                commanded = event.commanded.arm.tool
                path += _waypoints(chunk, brief)[: event.steps]
            case Braked():
                commanded = event.receipt.commanded.arm.tool
            case Recovery(rung="retry" | "earlier"):
                # Going back to a checkpoint is recorded as a correction, but is nothing to copy.
                return [], []
    return moments, path


def _waypoints(chunk: Chunk, brief: Brief) -> list[_Waypoint]:
    shut = chunk.widths_m < brief.open_width_m / 2
    rows = zip(chunk.positions_m, quat_yaws(chunk.quats).tolist(), shut.tolist(), strict=True)
    return [_Waypoint(*row, corrected=chunk.source != "student") for row in rows]


def _is_held(keypoint: Keypoint, brief: Brief, arm: ArmState) -> bool:
    thing = brief.thing(keypoint.name)
    x_m, y_m, z_m = np.array([keypoint.x_m, keypoint.y_m, keypoint.z_m]) - arm.tool.position_m
    in_hand = math.hypot(x_m, y_m) < IN_HAND_M and abs(z_m) < thing.size_m[2] / 2 + IN_HAND_M
    return bool(in_hand and arm.width_m < max(thing.size_m[:2]) + 0.004)


def _goals(moments: Sequence[_Moment], brief: Brief) -> NDArray[np.int64]:
    """The goal at each moment. In hindsight, a goal was met when its thing left the hand for good."""
    goals = np.zeros(len(moments), dtype=np.int64)
    for index, goal in enumerate(brief.moving_goals[:-1]):
        holding = [number for number, moment in enumerate(moments) if goal.thing in moment.held]
        if holding:
            goals[holding[-1] + 1 :] = index + 1
    return goals


def _at_the_students_pace(
    start: Pose, correction: Sequence[_Waypoint], steps: int
) -> tuple[list[_Waypoint], bool]:
    """The first steps of a correction without its haste and its pauses, and whether that is all of it.

    As in a demonstration, the tool stays where the gripper acts for the rest of the chunk.
    """
    was_shut = correction[0].shut
    way = list(takewhile(lambda waypoint: waypoint.shut == was_shut, correction))
    grips = len(way) < len(correction)
    poses = np.array(
        [(*start.position_m, start.yaw_rad), *((*each.position_m, each.yaw_rad) for each in way)]
    )
    along_m = np.append(0.0, np.linalg.norm(np.diff(poses[:, :3], axis=0), axis=1).cumsum())
    paced_m = CRUISE_M * np.arange(1, steps + 1)
    paced = np.column_stack([np.interp(paced_m, along_m, column) for column in poses.T])
    arrived = paced_m >= along_m[-1]
    shut = np.where(arrived & grips, not was_shut, was_shut)
    waypoints = [
        _Waypoint(position_m=pose[:3], yaw_rad=pose[3], shut=is_shut, corrected=True)
        for pose, is_shut in zip(paced, shut.tolist(), strict=True)
    ]
    return waypoints, bool(arrived[-1])


def _sample(moment: _Moment, goal: int, waypoints: Sequence[_Waypoint], *, done: bool) -> Sample:
    offsets_m = np.array([each.position_m for each in waypoints]) - moment.start.position_m
    turns_rad = np.array([wrap(each.yaw_rad - moment.start.yaw_rad) for each in waypoints])
    most_rad = TURN_RAD * np.arange(1, len(waypoints) + 1)
    return Sample(
        features=moment.features,
        goal=int(goal),
        moves=np.column_stack([offsets_m, turns_rad.clip(-most_rad, most_rad)]),
        shut=np.array([each.shut for each in waypoints]),
        done=done,
    )
