"""Puts the built-in teacher's corrections in the forms that a language model is offered."""

import math
from collections.abc import Sequence

import numpy as np

from arm_harness.control.primitives import Motion, MoveTo
from arm_harness.geometry import Floats
from arm_harness.observation import arm_index
from arm_harness.teacher.overlay import NEAR_M
from arm_harness.teacher.pointing import MIN_SINE, Move, Step
from arm_harness.teacher.replies import Pixel
from arm_harness.teacher.request import Request


def as_steps(request: Request, motions: Sequence[Motion], target_m: Floats) -> list[Step]:
    """A move to the target, or to above it, points at it. Any other is an offset from the student's aim."""
    assert request.proposal is not None
    pixel = _pixel_of(request, target_m)
    steps: list[Step] = []
    for motion in motions:
        if not isinstance(motion, MoveTo):
            steps.append(motion)
            continue
        aimed_m = request.proposal.paths[arm_index(request.observation.arms, motion.arm)].end.position_m
        end_m = np.array([motion.x_m, motion.y_m, motion.z_m])
        points = pixel is not None and np.array_equal(end_m[:2], target_m[:2])
        x_m, y_m, z_m = (end_m - (target_m if points else aimed_m)).tolist()
        steps.append(
            Move(
                origin="pixels" if points else "aim",
                pixels=(pixel,) if pixel and points else (),
                spot_z_m=float(target_m[2]) if points else None,
                x_m=x_m,
                y_m=y_m,
                z_m=z_m,
                yaw_rad=motion.yaw_rad,
                speed_m_s=motion.speed_m_s,
                arm=motion.arm,
            )
        )
    return steps


def _pixel_of(request: Request, spot_m: Floats) -> Pixel | None:
    """In the nearest camera that looks down on the spot."""
    images = [image for image in request.observation.images if image.calibrated]
    for image in sorted(images, key=lambda each: math.dist(each.base_from_camera.position_m, spot_m)):
        pixels, depths_m = image.project(spot_m[None])
        u, v = pixels[0].tolist()
        height, width = image.rgb.shape[:2]
        above_m = image.base_from_camera.position_m - spot_m
        steep = above_m[2] > 2 * MIN_SINE * np.linalg.norm(above_m)
        if steep and depths_m[0] > NEAR_M and 0 <= u <= width - 1 and 0 <= v <= height - 1:
            return Pixel(image.name, u, v)
    return None
