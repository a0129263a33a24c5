"""An inexact teacher: the error in what it sees, and the allowance that it makes for that.

The two are apart. The error belongs to the teacher, and the allowance follows `Request.error_m`, which is
what a language model is told.
"""

import math
import zlib
from dataclasses import replace

import numpy as np

from arm_harness.brief import Placement
from arm_harness.geometry import Floats
from arm_harness.teacher.builtin.aim import Aim, Locate, is_held
from arm_harness.teacher.builtin.meeting import nearest_part_m
from arm_harness.teacher.request import Request
from arm_harness.util.rng import keyed_rng

DOUBT = 3.0
"""A miss of under this many times the error may be no miss at all. One sighting in 90 is farther off."""
GRASP_SPREAD_M = 0.004
"""How far off centre a thing is usually held."""
AIM_SPREAD_M = 0.003
"""The least by which a student that has been refused is taken to miss."""


def seed_of(request: Request) -> int:
    return zlib.crc32(b"".join(arm.joints_rad.tobytes() for arm in request.observation.arms))


def with_error(locate: Locate, request: Request, error_m: float) -> Locate:
    """Shifts each thing along x and along y by a normal error of this deviation, afresh for each request."""
    seed = seed_of(request)

    def shifted(name: str) -> Placement | None:
        at = locate(name)
        if at is None:
            return None
        rng = keyed_rng(seed, f"position error {request.id} {name}")
        return _moved(at, at.position_m[:2] + rng.normal(scale=error_m, size=2))

    return shifted


def with_allowance(locate: Locate, request: Request) -> Locate:
    """What seems to be nearly in the fingers, or nearly on its target, is taken to be there."""
    brief, error_m = request.brief, request.error_m
    targets = {goal.thing: goal.target for goal in brief.goals if goal.target}

    def likeliest(name: str) -> Placement | None:
        at = locate(name)
        if at is None or name not in targets:
            return at
        for arm in request.observation.arms:
            if is_held(brief.thing(name), at, arm.tool, arm.width_m):
                along_m = at.position_m - nearest_part_m(brief.thing(name), at, arm.tool.position_m)
                return _moved(
                    at, _blend(arm.tool.position_m + along_m, GRASP_SPREAD_M, at.position_m, error_m)
                )
        under = locate(targets[name])
        # Both sightings err, so their distance errs by the root of two times as much.
        doubt_m = math.sqrt(2) * DOUBT * error_m + GRASP_SPREAD_M
        if under is not None and math.dist(under.position_m[:2], at.position_m[:2]) < doubt_m:
            return _moved(at, under.position_m[:2])
        return at

    return likeliest


def lenient(aim: Aim, error_m: float) -> Aim:
    """For judging: only a miss that the error cannot explain is a fault."""
    return replace(aim, tolerance_m=aim.tolerance_m + DOUBT * error_m)


def must_feel(aim: Aim, tool_m: Floats, error_m: float) -> bool:
    """Whether the fit is too tight to see. Then the fingers hold on until the thing is known to be down."""
    too_tight = aim.holding and aim.engage_m > aim.slack_m and error_m > aim.tolerance_m
    return bool(too_tight and tool_m[2] > aim.target_m[2] + aim.slack_m / 2)


def toward_student(aim: Aim, student_m: Floats, error_m: float) -> Aim:
    """For correcting: where the student may be aiming rightly, its aim counts beside the teacher's."""
    if not error_m or math.dist(student_m[:2], aim.target_m[:2]) > lenient(aim, error_m).tolerance_m:
        return aim
    target_m = _blend(student_m, max(aim.tolerance_m, AIM_SPREAD_M), aim.target_m, error_m)
    return replace(aim, target_m=np.append(target_m, aim.target_m[2]))


def _blend(expected_m: Floats, spread_m: float, seen_m: Floats, error_m: float) -> Floats:
    """x and y between the two, each weighted by the inverse of its variance."""
    share = spread_m**2 / (spread_m**2 + error_m**2)
    blended_m: Floats = expected_m[:2] + share * (seen_m[:2] - expected_m[:2])
    return blended_m


def _moved(at: Placement, xy_m: Floats) -> Placement:
    return replace(at, position_m=np.append(xy_m, at.position_m[2]))
