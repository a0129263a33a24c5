"""The situation of a proposal, as a vector in which a distance of about 1 is a noticeable difference.

Nothing here is a position on the table, so what is learned on one layout carries over to the next.
"""

import math

import cv2
import numpy as np

from arm_harness.core.chunk import Chunk, Setpoint
from arm_harness.core.geometry import Floats
from arm_harness.core.observation import Observation

FEATURE_VERSION = 1
THUMBNAIL_PX = 6
THUMBNAIL_WEIGHT = 1.0
WIDTH_SCALE_M, START_WIDTH_SCALE_M, END_WIDTH_SCALE_M = 0.02, 0.04, 0.06
HEIGHT_SCALE_M, END_HEIGHT_SCALE_M = 0.03, 0.02
SIZE = 9 + THUMBNAIL_PX**2


def situation(observation: Observation, start: Setpoint, chunk: Chunk) -> Floats:
    start_m, middle_m, end_m = (
        start.tool.position_m,
        chunk.positions_m[chunk.steps // 2],
        chunk.positions_m[-1],
    )
    per_ten_steps = 10 / chunk.steps
    first_m, second_m = (middle_m - start_m) * per_ten_steps, (end_m - middle_m) * per_ten_steps
    vector = np.empty(SIZE)
    vector[:9] = (
        observation.arm.width_m / WIDTH_SCALE_M,
        start.width_m / START_WIDTH_SCALE_M,
        chunk.widths_m[-1] / END_WIDTH_SCALE_M,
        start_m[2] / HEIGHT_SCALE_M,
        end_m[2] / END_HEIGHT_SCALE_M,
        math.hypot(*first_m[:2]) / 0.02,
        math.hypot(*second_m[:2]) / 0.02,
        first_m[2] / 0.015,
        second_m[2] / 0.02,
    )
    vector[9:] = _thumbnail(observation).ravel() * THUMBNAIL_WEIGHT
    return vector


def width_m(features: Floats) -> Floats:
    """The measured gripper width, of one situation or of many."""
    return features[..., 0] * WIDTH_SCALE_M


def height_m(features: Floats) -> Floats:
    return features[..., 3] * HEIGHT_SCALE_M


def kind(features: Floats) -> str:
    """What the proposal does with the gripper, which way it goes, or both."""
    grip_m = features[2] * END_WIDTH_SCALE_M - features[1] * START_WIDTH_SCALE_M
    if abs(grip_m) > 0.005:
        return "opening" if grip_m > 0 else "closing"
    rise_m = features[4] * END_HEIGHT_SCALE_M - features[3] * HEIGHT_SCALE_M
    return "rising" if rise_m > 0.01 else "descending" if rise_m < -0.01 else "level"


def _thumbnail(observation: Observation) -> Floats:
    """Where the wrist camera sees colour, whichever colour it is and however bright the light."""
    rgb = observation.image("wrist").rgb
    coarse = cv2.resize(rgb, (THUMBNAIL_PX * 8, THUMBNAIL_PX * 8), interpolation=cv2.INTER_NEAREST)
    saturation = cv2.cvtColor(coarse, cv2.COLOR_RGB2HSV)[..., 1]
    small = cv2.resize(saturation, (THUMBNAIL_PX, THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
    return np.asarray(small / 255.0, dtype=float)
