"""Requests, observations and replies for tests that need no simulator."""

from dataclasses import replace
from functools import cache
from typing import get_args

import numpy as np

from arm_harness.brief import Brief
from arm_harness.control.chunk import Chunk, Receipt
from arm_harness.geometry import Pose
from arm_harness.observation import CAMERAS, ArmState, CameraImage, Observation
from arm_harness.robot.profile import load_robot
from arm_harness.settings.task import load_task
from arm_harness.teacher.replies import Choice, Verdict
from arm_harness.teacher.request import Request
from one_arm import setpoint, straight_chunk

DECISIONS = get_args(Choice)
APPROVAL = Verdict("reach", False, "ok", True, "The path ends above the green cube.", "approve")
TOOL = Pose.down((0.45, 0.0, 0.2))


@cache
def brief():
    return load_robot("panda").brief(load_task("stack"))


def picture(name="front", width=224, height=224):
    """A grey view straight down from 0.8 m, with a red patch at the top left."""
    rgb = np.full((height, width, 3), 100, dtype=np.uint8)
    rgb[: height // 8, : width // 8] = (255, 0, 0)
    intrinsics = np.array([[width, 0, (width - 1) / 2], [0, width, (height - 1) / 2], [0, 0, 1.0]])
    return CameraImage(name, rgb, intrinsics, Pose.down((0.45, 0.0, 0.8)))


def observation(width=224, height=224, tool=TOOL, joints=7):
    arm = ArmState(tool, 0.06, np.linspace(0.1, 0.7, joints), np.zeros(joints))
    return Observation(3, 20, 10**9, (arm,), tuple(picture(name, width, height) for name in CAMERAS))


def proposal(steps=10):
    positions_m = TOOL.position_m + np.linspace(1 / steps, 1, steps)[:, None] * (0.1, 0.05, 0.0)
    return straight_chunk(positions_m, TOOL.quat, 0.08, id=2, observation_id=3, start_tick=20)


def opaque_request(columns=14, **changes):
    """From a world that says nothing about itself."""
    images = (CameraImage.uncalibrated("cam_high", picture().rgb),)
    seen = Observation(3, 20, 0, (), images, state=np.linspace(0, 1, columns))
    chunk = Chunk(np.full((50, columns), 0.25), id=2, observation_id=3, start_tick=20)
    decisions = tuple(each for each in DECISIONS if each != "correct")
    whole = Request(7, Brief.of_instruction("Fold the towel."), seen, proposal=chunk, decisions=decisions)
    return replace(whole, **changes)


def request(**changes):
    seen = observation()
    end = setpoint(TOOL, 0.08, seen.arm.joints_rad, tick=20)
    last = Receipt(1, 10, end, end.arms, 0.002, np.zeros((10, 7)))
    whole = Request(7, brief(), seen, ("verdict",), proposal(), last, seen.images, ("reach", "grasp"))
    return replace(whole, **changes)
