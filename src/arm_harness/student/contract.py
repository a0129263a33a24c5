"""A policy is `infer` and `reset`."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from arm_harness.geometry import Floats
from arm_harness.observation import Observation


@dataclass(frozen=True)
class Keypoint:
    """Where the student's own front end believes that an object is, in the base frame."""

    name: str
    x_m: float
    y_m: float
    z_m: float


@dataclass(frozen=True, eq=False)
class Action:
    """A proposal at 20 Hz. Row i of `offsets` leads from the chunk's start to waypoint i.

    In "tool" space a row is x, y, z in metres and a rotation vector in radians, both along the base's axes.
    In "joint" space it has one angle a joint. `widths_m` has the gripper's full width at each waypoint.
    For a foreign world only `rows` is set: that world's own actions, one row a step. For several arms
    of ours, a row has each arm's offsets and then its width, arm after arm: see `of_arms`.
    """

    offsets: Floats
    widths_m: Floats
    done: bool = False
    space: Literal["tool", "joint"] = "tool"
    keypoints: tuple[Keypoint, ...] = ()
    rows: Floats = field(default_factory=lambda: np.zeros((0, 0)))

    @staticmethod
    def of_rows(rows: Floats, done: bool = False) -> "Action":
        return Action(np.zeros((0, 6)), np.zeros(0), done=done, rows=rows)

    @staticmethod
    def of_arms(*arms: "Action") -> "Action":
        """From equally long actions in one space, one for each arm in the observation's order."""
        if len({(len(arm.offsets), arm.space) for arm in arms}) != 1:
            raise ValueError("the actions of all arms must have one length and one space")
        if len(arms) == 1:
            return arms[0]
        rows = np.column_stack([part for arm in arms for part in (arm.offsets, arm.widths_m)])
        keypoints = tuple(point for arm in arms for point in arm.keypoints)
        done = any(arm.done for arm in arms)
        return Action(np.zeros((0, 6)), np.zeros(0), done, arms[0].space, keypoints, rows)


class Policy(Protocol):
    def infer(self, observation: Observation) -> Action:
        """Raises StudentError when there is no usable answer by the deadline."""

    def reset(self) -> None:
        """Called before each episode."""
