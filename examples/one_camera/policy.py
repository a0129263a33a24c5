"""A student that needs no calibration. It steers until the can is at a taught pixel, then reaches down."""

import numpy as np

from arm_harness.student.contract import Action

STEPS = 10
OPEN_M = 0.08
TAUGHT_PIXEL = np.array([135.0, 111.5])
"""The row and column of the can when the hand, at its starting height, is right above it."""
METRES_PER_PIXEL = 0.002
GRASP_HEIGHT_M = 0.04
CARRY_HEIGHT_M = 0.15
LONGEST_MOVE_M = 0.06


class Servo:
    def reset(self):
        self.lined_up = False

    def infer(self, observation):
        arm = observation.arm
        # The observation is taken a little before the last chunk ends, and each chunk ends at rest.
        height_m = arm.tool.position_m[2]
        if arm.width_m < OPEN_M - 0.01:
            rise_m = CARRY_HEIGHT_M - height_m
            return glide([0, 0, rise_m], width_m=0.0, done=rise_m < LONGEST_MOVE_M)
        if not self.lined_up:
            rows, columns = find_red(observation.image("webcam").rgb) - TAUGHT_PIXEL
            self.lined_up = np.hypot(rows, columns) < 2
            return glide(-METRES_PER_PIXEL * np.array([rows, columns, 0]), OPEN_M)
        if height_m > GRASP_HEIGHT_M + 0.01:
            return glide([0, 0, GRASP_HEIGHT_M - height_m], OPEN_M)
        return glide([0, 0, 0], width_m=0.0)


def find_red(rgb):
    red, green, _ = rgb.astype(int).transpose(2, 0, 1)
    return np.argwhere(red > 3 * green + 20).mean(axis=0)


def glide(move_m, width_m, done=False):
    """A chunk that eases along `move_m`, or along as much of it as fits in one."""
    move_m = np.array(move_m) / max(1.0, np.linalg.norm(move_m) / LONGEST_MOVE_M)
    shares = np.sin(np.linspace(0, np.pi / 2, STEPS + 1)[1:]) ** 2
    return Action(np.outer(shares, [*move_m, 0, 0, 0]), np.full(STEPS, width_m), done=done)


student = Servo()
